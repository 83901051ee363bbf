import { CopyButton } from './copy-button.tsx'

/** An address to give to callers. */
export function Address({ text }: { text: string }) {
  return (
    <span className="address">
      <span>{text}</span>
      <CopyButton text={text} compact />
    </span>
  )
}
