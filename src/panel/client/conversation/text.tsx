/** Text of any length. What is not shown yet is counted on a button that shows it. */
import { useState, type ReactNode } from 'react'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'
import { CopyButton } from '../ui/copy-button.tsx'

/** A page takes seconds to lay out megabytes, so each press shows at most this much more. */
const STEP_LENGTH = 200_000
/** Characters that show nothing, or that reorder the text around them. */
const HIDDEN = /[^\P{Cc}\t\n]|[\p{Cf}\p{Zl}\p{Zp}]/gu

interface LongTextProps {
  readonly text: string
  /** How many characters to show at first. */
  readonly limit?: number
  readonly children: (shown: string) => ReactNode
}

export function LongText({ text, limit = STEP_LENGTH, children }: LongTextProps) {
  const { t } = useServices()
  const [length, setLength] = useState(limit)
  const shown = text.length > length ? text.slice(0, length).replace(/\p{Cs}$/u, '') : text
  return (
    <>
      {children(shown)}
      {shown.length < text.length && (
        <button type="button" className="text-button" onClick={() => setLength(length + STEP_LENGTH)}>
          {t('text.more', { count: formatCount(t, text.length - shown.length) })}
        </button>
      )}
    </>
  )
}

export function PlainText({ text }: { text: string }) {
  return (
    <LongText text={text} limit={3000}>
      {(shown) => <p className="plain">{shown}</p>}
    </LongText>
  )
}

/** Code or data, line by line. It must read as it would run, so hidden characters are spelled out. */
export function Code({ text, limit }: Omit<LongTextProps, 'children'>) {
  return (
    <div className="code">
      <LongText text={text} limit={limit}>
        {(shown) => <pre>{spellHidden(shown)}</pre>}
      </LongText>
      <CopyButton text={text} />
    </div>
  )
}

export function spellHidden(text: string): string {
  return text.replaceAll(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)!.toString(16)}}`)
}
