/**
 * Streams a task's files to the browser, which saves one of any size without holding it in the page.
 * dsh checks a request's origin only on its RPC channels, so a file is served only under a link that was given there.
 */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { create as attachment } from 'content-disposition'
import { nanoid } from 'nanoid'
import type { Secrets } from '../common/secrets.ts'
import type { PartAddress } from '../operator/inspection/api.ts'
import type { Inspector } from '../operator/inspection/inspection.ts'
import { CHANNEL } from './wire.ts'

export const DOWNLOADS_PATH = `${CHANNEL}-files`

const LINK_TTL_MS = 60_000

/** A caller or an agent chose the bytes, and dsh's page shares their origin, so no browser may run them. */
const HEADERS = {
  'content-type': 'application/octet-stream',
  'content-security-policy': "default-src 'none'; sandbox",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
}

export function createDownloads(inspector: Inspector, secrets: Secrets) {
  const links = new Map<string, PartAddress>()
  return {
    async link(address: PartAddress): Promise<string> {
      // A missing file is refused here, where the panel can say so.
      await inspector.file(address)
      const path = `${DOWNLOADS_PATH}/${nanoid()}`
      links.set(path, address)
      setTimeout(() => links.delete(path), LINK_TTL_MS).unref()
      return path
    },

    async serve({ url = '' }: IncomingMessage, response: ServerResponse): Promise<void> {
      const address = links.get(url)
      if (!address) return void response.writeHead(404).end()
      try {
        const { filename, content } = await inspector.file(address)
        const disposition = attachment(secrets.mask(filename).toWellFormed())
        response.writeHead(200, { ...HEADERS, 'content-disposition': disposition })
        await pipeline(secrets.maskStream(content), response)
      } catch {
        // The browser has hung up, or the file can no longer be read. A broken connection shows as a failed download.
        response.destroy()
      }
    },
  }
}
