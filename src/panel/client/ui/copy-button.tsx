import {
  Button,
  IconCheckOutline16,
  IconCopyOutline16,
  writeClipboard,
} from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { useServices } from '../services.ts'

export function CopyButton({ text }: { text: string }) {
  const { t } = useServices()
  const [copied, setCopied] = useState(false)
  return (
    <Button
      size="sm"
      variant="outline"
      icon={copied ? <IconCheckOutline16 size={14} /> : <IconCopyOutline16 size={14} />}
      onClick={() => void writeClipboard(text).then(setCopied)}
      onBlur={() => setCopied(false)}
    >
      {t(copied ? 'copied' : 'copy')}
    </Button>
  )
}
