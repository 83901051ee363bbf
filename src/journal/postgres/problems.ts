/** Says what a failure of PostgreSQL, or of the way to it, means for the operator. */
import pg from 'pg'
import { firstOfErrors } from '../../common/errors.ts'
import { JournalDamaged, JournalMisconfigured, JournalUnusable } from '../errors.ts'

export const READ_ONLY_PROBLEM = 'the database is read-only'
export const READ_ONLY = '25006'
const QUERY_CANCELED = '57014'
const CONNECTION_EXCEPTION = '08'

const DATA_CORRUPTED = /^XX00[12]$/
const NOT_SESSION_MODE = 'store.url leads to a pooler that is not in session mode'

/** Mistakes in `store.url`, by the driver's error code or text. The driver checks a server's certificate in every `sslmode` that encrypts, unlike `psql`. */
const MISTAKES: readonly (readonly [RegExp, string])[] = [
  [
    /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE/,
    "PostgreSQL's certificate cannot be verified. Name its authority with sslrootcert=<file> in store.url, " +
      'or add uselibpqcompat=true, with which sslmode=require encrypts without verifying, as in psql',
  ],
  [
    /^The server does not support SSL/,
    'PostgreSQL does not offer TLS. Turn it on there, or set sslmode=disable in store.url',
  ],
  [/^(ENOENT|EACCES): .*, open /, 'a certificate or key that store.url names cannot be read'],
  [/^unsupported startup parameter/, 'the pooler refuses a parameter in store.url. Remove it'],
]

/** What each SQLSTATE means for the operator. A key of two characters stands for its whole class. */
const PROBLEMS: Readonly<Record<string, string>> = {
  [CONNECTION_EXCEPTION]: 'PostgreSQL cannot be reached',
  [READ_ONLY]: READ_ONLY_PROBLEM,
  '26000': NOT_SESSION_MODE,
  '28': 'PostgreSQL refuses the user or password in store.url',
  '3D': 'the database that store.url names does not exist',
  '42501': 'the user in store.url may not create or change tables in the database',
  '42P05': NOT_SESSION_MODE,
  '53': 'PostgreSQL is out of disk space, memory or connections',
  [QUERY_CANCELED]: 'PostgreSQL did not answer in time',
  '57': 'PostgreSQL is stopping or starting',
  '58': 'the disk that holds the database is failing',
}

/** An error that is not the server's own is the network's, or one of the client's timeouts, which have no code. */
export function codeOf(error: unknown): string {
  if (error instanceof pg.DatabaseError) return error.code ?? ''
  return String(error).includes('timeout') ? QUERY_CANCELED : CONNECTION_EXCEPTION
}

export function explain(error: unknown): never {
  if (error instanceof JournalUnusable) throw error
  const mistake = mistakeBehind(firstOfErrors(error) as NodeJS.ErrnoException)
  if (mistake) throw new JournalMisconfigured(mistake, { cause: error })
  const code = codeOf(error)
  if (DATA_CORRUPTED.test(code)) throw new JournalDamaged('the database is damaged', { cause: error })
  const problem = PROBLEMS[code] ?? PROBLEMS[code.slice(0, 2)]
  throw problem ? new JournalUnusable(problem, { cause: error }) : error
}

function mistakeBehind({ code = '', message }: NodeJS.ErrnoException): string | undefined {
  return MISTAKES.find(([sign]) => sign.test(code) || message.match(sign)?.index === 0)?.[1]
}
