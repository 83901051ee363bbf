/** Prints what is still up when the host's closing signal fires. */
import { closingSignal } from '../../src/harness/compat/loading.ts'

export const inject = ['agents']

export function apply(ctx: any) {
  closingSignal(ctx).addEventListener('abort', () => {
    const statuses = ctx.agents.list().map(({ status }: any) => status)
    console.log(`closing with ${statuses} agents and ${ctx.get('sessionPersistence') ? 'a' : 'no'} store`)
  })
}
