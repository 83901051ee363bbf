import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { packageRoot } from '../../src/common/package.ts'
import { example, EXEMPTION, PAGES } from './pages.ts'

const pageAt = (path: string) => PAGES.find((page) => page.path === path)
const exists = (path: string) => existsSync(join(packageRoot, path))
const read = (path: string) => readFileSync(join(packageRoot, path), 'utf8')

function leadsSomewhere(link: string, from: string): boolean {
  const [file, anchor] = link.split('#')
  const path = file ? join(dirname(from), file) : from
  return exists(path) && (anchor === undefined || pageAt(path)?.anchors.includes(anchor) === true)
}

test('every link within the repository leads to a file, and to a heading if it names one', () => {
  const broken = PAGES.flatMap(({ path, links }) =>
    links
      .filter((link) => !URL.canParse(link) && !leadsSomewhere(link, path))
      .map((link) => `${path}: ${link}`),
  )
  expect(broken).toEqual([])
})

test('the README lists every page', () => {
  const { links } = pageAt('README.md')!
  expect(PAGES.map(({ path }) => path).filter((path) => ![...links, 'README.md'].includes(path))).toEqual([])
})

test('every source file or test that a page names exists', () => {
  const missing = PAGES.flatMap(({ path }) =>
    [...read(path).matchAll(/`((?:src|machines|test|scripts)\/[\w./-]*)`/g)]
      .filter(([, named]) => !exists(named!))
      .map(([, named]) => `${path}: ${named}`),
  )
  expect(missing).toEqual([])
})

test('every setting that a page names exists', () => {
  const settings = read('docs/configuration.md').match(/(?<=^\| `)[\w.[\]]+(?=` \|)/gm)!
  const named =
    /(?<=`)(?:server|auth|card|agents?|sandbox|store|hub|push|peers|limits)(?:\[\])?\.[\w.[\]]+(?=[`:])/g
  const unknown = PAGES.flatMap(({ path }) =>
    (read(path).match(named) ?? [])
      .filter((key) => !settings.includes(key) && !key.endsWith('.ts'))
      .map((key) => `${path}: ${key}`),
  )
  expect(unknown).toEqual([])
})

test('every page that the source names exists', () => {
  const sources = globSync(['{src,machines,scripts}/**/*.{ts,tsx}', '*.yml'], { cwd: packageRoot })
  const named = sources.flatMap((path) => read(path).match(/\bdocs\/[\w-]+\.md(#[\w-]+)?/g) ?? [])
  expect(named.filter((link) => !leadsSomewhere(link, '.'))).toEqual([])
})

test('an example that is said to be run by another test is taken from its page by that test', () => {
  const unread = PAGES.flatMap(({ path, blocks }) =>
    blocks.flatMap(({ exemption = '', section }) => {
      const file = EXEMPTION.exec(exemption)?.[1]
      return file && !read(file).includes(`${path}#${section}`) ? `${path}#${section}: ${file}` : []
    }),
  )
  expect(unread).toEqual([])
})

test("each arrow in the README's diagram is a transition of the conversation machine", () => {
  const arrowsAt = (place: string) => example(place, 'mermaid').match(/\w+ --> \w+/g)!
  expect(arrowsAt('docs/machines.md#a-task')).toEqual(
    expect.arrayContaining(arrowsAt('README.md#how-it-works')),
  )
})

test('both READMEs show the same commands and replies', () => {
  const code = (path: string) => pageAt(path)!.blocks.map(({ text }) => text)
  expect(code('README.zh.md')).toEqual(code('README.md'))
})
