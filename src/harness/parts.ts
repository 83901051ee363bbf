/** Turns a message's parts into text and images for the model. A part that the model cannot take is saved as a file. */
import { randomBytes } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { freezeMessage, MessageId, type ContentBlock, type LlmResolvedModelInfo } from '@deepseek-ai/dsh-llm'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import { extension, lookup } from 'mime-types'
import { titleOfQuestion } from '../../machines/input.ts'
import type { Message, Part, QuestionRequest } from '../../machines/vocabulary.ts'
import { answersIn, wordAnswers } from '../common/answers.ts'
import type { Prompt } from '../runtime/ports/agents.ts'
import { HeldDirectory } from '../workspaces/inside.ts'
import { INBOX, uploadPrefix } from '../workspaces/names.ts'
import { safeName } from '../workspaces/paths.ts'
import { BLOCK_BYTES } from '../workspaces/quota.ts'
import { quotaOf } from './files/quota.ts'

/** Text up to this size fits any model, so the model need not be looked up. */
const SMALL_TEXT_BYTES = 16_384
/** dsh takes a file of this name for instructions, so an upload is never saved under it. */
const INSTRUCTIONS = /^(agents|claude)(\.local)?\.md$/i

type FilePart = Extract<Part, { raw: string }>

export async function userMessage(
  ctx: Context,
  agent: Agent,
  cwd: string,
  { id, answers }: Prompt,
  message: Message,
): Promise<UserMessage> {
  const reader = new PartReader(ctx, agent, cwd)
  const texts = []
  for (const part of answers ? asAnswer(message, answers) : message.parts) texts.push(await reader.take(part))
  // Half a surrogate pair would make the model's endpoint refuse every later request.
  const text = (await reader.fit(texts.join('\n'))).toWellFormed()
  return freezeMessage({
    id: MessageId(id),
    role: 'user',
    content: [{ type: 'text', text }, ...reader.images],
    source: { kind: 'user' },
  })
}

/** Free text may refer to several questions by the numbers that its writer saw, so the model is shown them too. */
function asAnswer({ parts }: Message, { questions }: QuestionRequest): Part[] {
  const needsNumbers = questions.length > 1 && !parts.every(answersIn)
  const titles = questions.map((question) => titleOfQuestion(question, questions))
  const opening = needsNumbers
    ? ['The user was asked:', ...titles, 'The user answered:'].join('\n')
    : 'The user answered your question:'
  return [{ text: opening }, ...parts.map((part) => wordAnswers(part, questions))]
}

/** The parts as a tool's result, which is text alone. */
export async function wordParts(ctx: Context, agent: Agent, parts: readonly Part[]): Promise<string> {
  const reader = new PartReader(ctx, agent, agent.session.header.cwd ?? process.cwd())
  const texts = []
  for (const part of parts) texts.push(await ('raw' in part ? reader.file(part) : reader.take(part)))
  return texts.join('\n').toWellFormed()
}

class PartReader {
  readonly images: ContentBlock[] = []
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #cwd: string
  readonly #names = new Set<string>()
  /** Each message has a directory of its own, so no file replaces another. */
  readonly #directory: string
  #imageBytes = 0
  #model: Promise<LlmResolvedModelInfo> | undefined

  constructor(ctx: Context, agent: Agent, cwd: string) {
    this.#ctx = ctx
    this.#agent = agent
    this.#cwd = cwd
    this.#directory = join(INBOX, uploadPrefix(agent.id) + randomBytes(6).toString('hex'))
  }

  /** Resolves to the text that stands for the part. */
  async take(part: Part): Promise<string> {
    if ('text' in part) return part.text
    if ('data' in part) return `\`\`\`json\n${JSON.stringify(part.data)}\n\`\`\``
    if ('url' in part) return `[Link${describe(part)}, not fetched: ${part.url}]`
    const bytes = Buffer.from(part.raw, 'base64')
    if (await this.#attach(part, bytes)) return `[Image${describe(part)}, attached]`
    return this.file(part, bytes)
  }

  async file(part: FilePart, bytes = Buffer.from(part.raw, 'base64')): Promise<string> {
    const name = safeName(part.filename ?? '') || `file.${extension(part.mediaType ?? '') || 'bin'}`
    return `[File${describe(part)}, saved as ${await this.#save(name, bytes)}]`
  }

  /**
   * Saves a very long text as a file. In the session it would overflow the model's window for good, even with
   * compaction.
   */
  async fit(text: string): Promise<string> {
    const size = Buffer.byteLength(text)
    if (size <= SMALL_TEXT_BYTES) return text
    // A token is at least a byte, so this leaves half of the window free.
    const limit = ((await this.#modelInfo()).context?.contextWindow ?? 131_072) / 2
    if (size <= limit) return text
    const path = await this.#save('message.txt', text)
    const edge = SMALL_TEXT_BYTES / 8
    const note = `[This message is too long to show. All ${size} bytes of it are saved as ${path}]`
    return [text.slice(0, edge), note, text.slice(-edge)].join('\n')
  }

  async #attach({ filename, mediaType: stated }: FilePart, data: Buffer): Promise<boolean> {
    const store = this.#ctx.get('attachments')
    if (!store) return false
    const { mediaTypes, maxImagesPerMessage, maxMessageImageBytes } = store.imageLimits
    const candidates = [lookup(extension(stated ?? '') || ''), lookup(filename ?? '')]
    const mediaType = mediaTypes.find((type) => candidates.includes(type))
    const fits =
      this.images.length < maxImagesPerMessage && this.#imageBytes + data.length <= maxMessageImageBytes
    if (!mediaType || !fits || !(await this.#modelInfo()).inputModalities?.includes('image')) return false
    // An image that dsh refuses, as too large or not what it claims to be, is still a file.
    const attachment = await store.saveImage({ data, mediaType }).catch(() => undefined)
    if (!attachment) return false
    this.images.push({ type: 'image', attachment })
    this.#imageBytes += data.length
    return true
  }

  async #save(wanted: string, content: Buffer | string): Promise<string> {
    const taken = this.#names.has(wanted.toLowerCase()) || INSTRUCTIONS.test(wanted)
    const name = taken ? `${this.#names.size + 1}~${wanted}` : wanted
    this.#names.add(name.toLowerCase())
    await quotaOf(this.#agent)?.reserve(Buffer.byteLength(content) + 2 * BLOCK_BYTES)
    await using directory = await HeldDirectory.inside(this.#cwd, this.#directory, { create: true })
    await writeFile(directory.entry(name), content, { flag: 'wx' })
    return join(this.#directory, name)
  }

  #modelInfo(): Promise<LlmResolvedModelInfo> {
    const { provider = '', model = '' } = this.#agent.session.requestHeader()?.config ?? this.#agent.options
    return (this.#model ??= this.#ctx.llm.resolveModelInfo(provider, model))
  }
}

function describe({ filename, mediaType }: Part): string {
  return (filename ? ` ${JSON.stringify(filename)}` : '') + (mediaType ? ` (${mediaType})` : '')
}
