export const log = {
  'log.level': 'Lowest level',
  'log.empty': 'Nothing is logged at this level.',
  'log.openTask': 'Open task',
  'level.debug': 'Debug',
  'level.info': 'Info',
  'level.warn': 'Warning',
  'level.error': 'Error',
}
