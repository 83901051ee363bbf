/** The parts of a message or an artifact: text, data, links and files. */
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { PartAddress, ShownPart } from '../../../operator/inspection/api.ts'
import type { Translate } from '../locales/en.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'
import { ExternalLink, isSafeLink } from './external-link.tsx'
import { Code, PlainText, spellHidden } from './text.tsx'

const DATA_LIMIT = 2000
const SIZE_UNITS = ['byte', 'kilobyte', 'megabyte', 'gigabyte']

interface Props {
  readonly taskId: string
  readonly of: { readonly seq: number; readonly parts: readonly ShownPart[] }
  /** Parts that are shown elsewhere. */
  readonly except?: (part: ShownPart) => boolean
}

export function Parts({ taskId, of: { seq, parts }, except }: Props) {
  return parts.map(
    (part, index) => !except?.(part) && <Part key={index} part={part} address={{ taskId, seq, index }} />,
  )
}

function Part({ part, address }: { part: ShownPart; address: PartAddress }) {
  const { t } = useServices()
  if ('text' in part && part.filename === undefined) return <PlainText text={part.text} />
  const kind = 'url' in part ? 'part.link' : 'data' in part ? 'part.data' : 'part.file'
  const facts = [part.mediaType, 'bytes' in part && formatSize(t, part.bytes)].filter(Boolean)
  return (
    <div className="part">
      <div className="label">
        <p>
          <strong>{spellHidden(part.filename ?? t(kind))}</strong>{' '}
          <span className="muted">{facts.join(' · ')}</span>
        </p>
        {!('url' in part) && <DownloadButton address={address} />}
      </div>
      {'url' in part && <Link url={part.url} />}
      {'text' in part && <Code text={part.text} limit={DATA_LIMIT} />}
      {'data' in part && <Code text={JSON.stringify(part.data, null, 2)} limit={DATA_LIMIT} />}
    </div>
  )
}

function Link({ url }: { url: string }) {
  if (!isSafeLink(url)) return <Code text={url} limit={DATA_LIMIT} />
  return <ExternalLink href={url}>{url}</ExternalLink>
}

function DownloadButton({ address }: { address: PartAddress }) {
  const { api, t } = useServices()
  const { run, error } = useAction()
  async function download() {
    const href = await api.downloadLink(address)
    Object.assign(document.createElement('a'), { href, download: '' }).click()
  }
  return (
    <div className="actions">
      <Button size="sm" variant="outline" onClick={() => run(download)}>
        {t('part.download')}
      </Button>
      <Problem error={error} />
    </div>
  )
}

function formatSize(t: Translate, bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), SIZE_UNITS.length - 1)
  const unitDisplay = power === 0 ? 'long' : 'short'
  const format = { style: 'unit', unit: SIZE_UNITS[power], unitDisplay, maximumFractionDigits: 1 } as const
  return (bytes / 1000 ** power).toLocaleString(t('locale'), format)
}
