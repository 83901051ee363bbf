/** Which files each dsh session was last seen to have, so that a replica or a restored node can tell that it lacks them. */
import { z } from 'zod'
import { decodeRecord } from './codec/record.ts'
import { prepare, type Database } from './database.ts'
import type { GroupCommit } from './group-commit.ts'

const sampleSchema = z.object({ paths: z.array(z.string()).readonly(), identity: z.string().optional() })

type Sample = z.infer<typeof sampleSchema>

export interface WorkspaceFileStore {
  /** A session has no sample until it has used its directory. Format 1 stored none. */
  get(sessionId: string): Promise<Sample | undefined>
  /** Resolves once the sample is on disk. */
  put(sessionId: string, sample: Sample): Promise<void>
}

export function workspaceFileStore(database: Database, writer: GroupCommit): WorkspaceFileStore {
  const get = prepare(({ sessionId }: { sessionId: string }) =>
    database.build.selectFrom('workspace_files').select('body').where('session_id', '=', sessionId),
  )
  const put = prepare(({ sessionId, body }: { sessionId: string; body: string }) =>
    database.build
      .insertInto('workspace_files')
      .values({ session_id: sessionId, body })
      .onConflict((conflict) => conflict.column('session_id').doUpdateSet({ body })),
  )
  return {
    async get(sessionId) {
      const [row] = await database.read(get({ sessionId }))
      return row && decodeRecord(sessionId, row.body, (value) => sampleSchema.parse(value))
    },
    async put(sessionId, sample) {
      await writer.write([put({ sessionId, body: JSON.stringify(sample) })])
    },
  }
}
