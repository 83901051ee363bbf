export const agents = {
  'agent.model': 'Model',
  'agent.preset': 'Preset',
  'agent.budget': 'Tokens per task',
  'agent.dshDefault': "dsh's default",
}
