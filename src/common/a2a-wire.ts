import { z } from 'zod'

/** The part of a message's metadata that counts how often its work has been handed from agent to agent. */
export const hopsMetadata = z.object({ delegationHops: z.int().positive().optional().catch(undefined) })
