/** A host policy that lets no step follow a tool call in a session that was told to be blocked. */
export function apply(ctx: any) {
  ctx.on('agent/pre-step', ({ agent, step }: any, next: any) =>
    step > 1 && JSON.stringify(agent.session.deriveMessages()).includes('block me')
      ? { kind: 'reject' }
      : next(),
  )
}
