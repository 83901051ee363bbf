import {
  Button,
  IconCheckOutline16,
  IconCopyOutline16,
  writeClipboard,
} from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { useServices } from '../services.ts'

/** `compact` shows the icon alone. */
export function CopyButton({ text, compact }: { text: string; compact?: boolean }) {
  const { t } = useServices()
  const [copied, setCopied] = useState(false)
  const label = t(copied ? 'copied' : 'copy')
  return (
    <Button
      size="sm"
      variant={compact ? 'ghost' : 'outline'}
      title={compact ? label : undefined}
      icon={copied ? <IconCheckOutline16 size={14} /> : <IconCopyOutline16 size={14} />}
      onClick={() => void writeClipboard(text).then(setCopied)}
      onBlur={() => setCopied(false)}
    >
      {!compact && label}
    </Button>
  )
}
