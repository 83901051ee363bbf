/** Reads a text as a run of known phrases, and says whether it comes to a yes or a no. */
import { PHRASES, type PhraseKind } from './yes-or-no-phrases.ts'

export type Reading = 'yes' | 'no' | 'noAndMore' | 'unclear'

/** A yes is never longer than this, and a no is recognised from its first words. */
const MAX_LENGTH = 200

const KINDS = new Map(
  Object.entries(PHRASES).flatMap(([kind, phrases]) => phrases.map((text) => [text, kind as PhraseKind])),
)

/**
 * Matches the longest known phrase, but never part of an English word, and then the spaces and punctuation
 * after it. An ellipsis is not consumed, so that a hesitant "yes..." stays unclear.
 */
const PHRASE = new RegExp(
  `(${[...KINDS.keys()].toSorted((a, b) => b.length - a.length).join('|')})` +
    `(?!(?<=[a-z])[\\w'/-])((?:[\\s,;:!。、~—–-]|\\.(?!\\.))*)`,
  'guy',
)

interface Phrase {
  readonly kind: PhraseKind
  /** Punctuation sets it apart from what follows. */
  readonly endsClause: boolean
}

export function readYesOrNo(text: string): Reading {
  const { phrases, rest } = scan(text)
  const isWhole = rest === '' && text.length <= MAX_LENGTH
  const [first, ...others] = withNegations(phrases)
  if (first?.kind === 'yes') return isWhole && others.every(({ kind }) => kind === 'yes') ? 'yes' : 'unclear'
  if (!first || first.kind === 'doubt' || /^[?吗嗎么嘛]/u.test(rest)) return 'unclear'
  if (!isWhole) return first.kind === 'negation' && !first.endsClause ? 'unclear' : 'noAndMore'
  return others.some(({ kind }) => kind === 'yes' || kind === 'doubt') ? 'unclear' : 'no'
}

/** "Don't" and "not" negate the next phrase of their clause. Before a yes they make a no, and otherwise a doubt. */
function withNegations([first, next, ...others]: readonly Phrase[]): Phrase[] {
  if (!first || !next) return first ? [first] : []
  const governsNext = (first.kind === 'prohibition' || first.kind === 'negation') && !first.endsClause
  if (!governsNext) return [first, ...withNegations([next, ...others])]
  return [{ ...next, kind: next.kind === 'yes' ? 'no' : 'doubt' }, ...withNegations(others)]
}

/** Returns the known phrases at the start of the text, without fillers or repeats, and the text that follows them. */
function scan(text: string): { phrases: Phrase[]; rest: string } {
  const plain = text
    .slice(0, MAX_LENGTH)
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll(/["“”「」`*\p{Emoji_Modifier}]|\uFE0F/gu, '')
    .trim()
  const found = [...plain.matchAll(PHRASE)]
  const phrases = found.flatMap(([, phrase = '', pause = ''], index) => {
    const kind = KINDS.get(phrase)
    const isRepeated = phrase === found[index + 1]?.[1]
    return kind && kind !== 'filler' && !isRepeated ? [{ kind, endsClause: pause.trim() !== '' }] : []
  })
  return { phrases, rest: plain.slice(found.reduce((length, [match]) => length + match.length, 0)) }
}
