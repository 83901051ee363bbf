/** The journal cannot be used as it is. The message says what to do, and names no path, so callers may see it. */
export class JournalUnusable extends Error {}
