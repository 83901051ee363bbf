/** Chunks that say when the model sent them, by a clock that all processes of a machine share. */
const nowUs = () => Number(process.hrtime.bigint() / 1000n)

export const STAMP = /<\d+>/g
export const stamp = () => `<${nowUs()}>`
/** In milliseconds. */
export const delayOf = (chunk: string) => (nowUs() - Number(chunk.slice(1, -1))) / 1000
