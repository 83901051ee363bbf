/** Splits text into words, in the same way for both databases and whatever their locale. */

const WORD_CHARACTER = String.raw`[\p{L}\p{N}\p{M}]`
/** Chinese and these other scripts do not put a space after each word. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => String.raw`\p{Script_Extensions=${script}}`)
  .join('')
const RUN = new RegExp(
  String.raw`([${WORD_CHARACTER}&&[${UNSPACED}]]+)|[${WORD_CHARACTER}--[${UNSPACED}]]+|\p{Extended_Pictographic}`,
  'gv',
)
/** Accents, and the mark that selects the coloured form of an emoji. */
const IGNORED_MARKS = /[\u0300-\u036f]|\ufe0f/g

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
  return text.normalize('NFKD').replaceAll(IGNORED_MARKS, '').normalize('NFC').toLowerCase().matchAll(RUN)
}

function pairsOf(run: string): string[] {
  const characters = Array.from(run)
  return characters.slice(1).map((second, index) => characters[index] + second)
}
