/** Splits text into words, in the same way for both databases and whatever their locale. */

/** The rest of a longer text is not indexed, which bounds the time that indexing takes. */
export const MAX_CHARACTERS = 1_000_000

const WORD_CHARACTER = String.raw`[\p{L}\p{N}\p{M}]`
/** Chinese and these other scripts do not put a space after each word. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => String.raw`\p{Script_Extensions=${script}}`)
  .join('')
/** A flag is a pair of regional indicators. */
const EMOJI = /\p{Extended_Pictographic}|\p{Regional_Indicator}{2}/gv
const RUN = new RegExp(
  String.raw`([${WORD_CHARACTER}&&[${UNSPACED}]]+)|[${WORD_CHARACTER}--[${UNSPACED}]]+|${EMOJI.source}`,
  'gv',
)
/** Accents, and the mark that selects the coloured form of an emoji. */
const IGNORED_MARKS = /[\u0300-\u036f]|\ufe0f/g
/** No language piles this many marks on a letter, and normalizing a pile takes quadratic time. */
const PILE_OF_MARKS = /[\p{M}\p{Grapheme_Extend}]{31,}/gv

/** The words under which a text is found. In an unspaced script, each character and each pair counts as one. */
export function* wordsOfText(text: string): Generator<string> {
  for (const [run, unspaced] of runsOf(text)) {
    if (unspaced === undefined) yield run
    else yield* [...Array.from(run), ...pairsOf(run)]
  }
}

/** The words that a text must have in order to match the query. */
export function wordsOfQuery(query: string): string[] {
  return [...runsOf(query)].flatMap(([run, unspaced]) => {
    const pairs = unspaced === undefined ? [] : pairsOf(run)
    return pairs.length > 0 ? pairs : [run]
  })
}

function runsOf(text: string) {
  const spaced = text
    .slice(0, MAX_CHARACTERS)
    .replaceAll(PILE_OF_MARKS, '')
    // Some emoji normalize to letters, which would join the word before them: `Acme™` would be `acmetm`.
    .replaceAll(EMOJI, ' $& ')
  const folded = spaced.normalize('NFKD').replaceAll(IGNORED_MARKS, '').normalize('NFC').toLowerCase()
  // Normalizing can make a text 18 times as long, and a run of several million characters overflows the stack.
  return folded.slice(0, MAX_CHARACTERS).matchAll(RUN)
}

function pairsOf(run: string): string[] {
  const characters = Array.from(run)
  return characters.slice(1).map((second, index) => characters[index] + second)
}
