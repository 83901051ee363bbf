import { randomBytes } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { connect } from '../../src/cli/connect.ts'
import type { Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { marker } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'
import { countOf, inView, shown, startBrowser, type Browser, type OpenPanel } from './browser.ts'
import { ON_REPLICAS, startWatchedNode } from './deployment.ts'

let dsh: Dsh
let browser: Browser
let client: Client

beforeAll(async () => {
  dsh = await startWatchedNode({ uiPort: await freePort() })
  browser = await startBrowser()
  client = await dsh.client()
})

async function openTask(title: string) {
  const view = await browser.open(dsh, { permissions: ['clipboard-read', 'clipboard-write'] })
  await view.button(RegExp(title)).click()
  return view
}

/** Runs a task in which the model gives these replies, one for each request, and opens it. */
async function run(...replies: any[]) {
  const title = marker()
  dsh.model.on(title, () => replies.shift())
  await client.send(title)
  return openTask(title)
}

async function download({ page, panel, button }: OpenPanel, name: string) {
  const saved = page.waitForEvent('download')
  await button('Download', panel.locator('.part').filter({ hasText: name })).click()
  const file = await saved
  return { name: file.suggestedFilename(), bytes: readFileSync(await file.path()), url: file.url() }
}

describe('a task', () => {
  test('opens on its own timeline, links to the task that holds it, and says whose states are drawn', async () => {
    const [earlier, title] = [marker(), marker()]
    await client.send(earlier, { contextId: 'queue' })
    await client.send(askUser('Go on?'), { contextId: 'queue' })
    const { id } = await client.submit(title, { contextId: 'queue' })
    const { region, button } = await openTask(title)

    await shown(region('Timeline')).toMatch(RegExp(`${title} Held behind an earlier task`))
    await shown(region('Timeline')).not.toContain(earlier)
    await inView(region('Details').getByText(id)).toBe(true)
    await shown(region('The conversation now')).toMatch(
      ON_REPLICAS
        ? /not this task's.*Queue Waiting for input Its agent is not on this replica[^.]*\.$/
        : /not this task's.*Queue Waiting for input · An answer Agent In memory/,
    )
    await shown(region('The node now')).toMatch(/Work Taking work Drain Not draining Hub link Not configured/)
    await region('The node now').getByText('Work', { exact: true }).click()
    await shown(region('The node now').locator('[aria-current=true]:visible')).toBe('Taking work')

    await button('Open that task').click()
    await shown(region('Task')).toMatch(/^Needs input.*Go on\?/)
    await shown(region('The conversation now')).toContain('is on this one')
    await button(earlier, region('Tasks in this conversation')).click()
    await shown(region('Timeline')).toContain(`echo: ${earlier}`)
  })

  test('accounts for each of 60 tool calls, and shows a long answer to its end', async () => {
    const read = (n: number) => ({ tool: 'read', arguments: { file_path: `missing-${n}.txt` } })
    const calls = Array.from({ length: 60 }, (_, n) => read(n))
    const { region, button } = await run(calls, `${'Some words. '.repeat(3000)}The end.`)

    await shown(region('Timeline')).toContain('The end.')
    await button('Show 50 earlier steps').click()
    const text = await region('Timeline').innerText()
    expect(text.match(/missing-\d+/g)).toEqual(calls.map((_, n) => `missing-${n}`))
    expect(text.match(/failed/g)).toHaveLength(60)
  })

  test('counts what it holds back of a long prompt, and shows that on request', async () => {
    const title = marker()
    dsh.model.on(title, 'read')
    await client.send(`${title} ${'word '.repeat(10_000)}last`)
    const { region, button } = await openTask(title)
    await button('Show more (47,024 characters left)').click()
    await shown(region('Timeline')).toContain('word last')
  })
})

describe('an answer', () => {
  test('is Markdown that neither runs nor fetches anything, and is copied as it was written', async () => {
    const answer = [
      '# Report',
      '- **bold** and `code` in setup.py',
      '| a | b |\n|---|---|\n| 1 | 2 |',
      '```sh\nls\npwd\n```',
      `<img src=x onerror="document.title='run'"><script>document.title='run'</script>`,
      `![a "chart"](${dsh.model.url}/chart.png)`,
      `[fine](${dsh.model.url}/page) [script](javascript:alert(1)) [data](data:text/html,x) [local](/api/x)`,
      `[![badge](${dsh.model.url}/badge.png)](${dsh.model.url}/build) [empty]() ![blank]()`,
    ].join('\n\n')
    const { page, panel, button } = await run(answer)
    const markdown = panel.locator('.markdown')

    await shown(markdown.locator('h1, li strong, td')).toBe('Report bold 1 2')
    expect(await markdown.locator('pre').innerText()).toBe('ls\npwd')
    await shown(markdown).toContain('<img src=x')
    expect(await markdown.locator('img, script').count()).toBe(0)
    const links = await markdown
      .locator('a')
      .evaluateAll((all) => all.map((a: any) => [a.text, a.href, a.rel]))
    expect(links).toEqual([
      ['a "chart"', `${dsh.model.url}/chart.png`, 'noopener noreferrer'],
      ['fine', `${dsh.model.url}/page`, 'noopener noreferrer'],
      ['badge', `${dsh.model.url}/build`, 'noopener noreferrer'],
    ])

    await button('Copy').first().click()
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(answer)
  })

  test('gives a command in a list its own Copy, and spells out what is hidden in it', async () => {
    const { page, panel, button } = await run('3. Run this:\n   ```sh\n   ls #\u202e\n   ```')
    const item = panel.locator('.markdown ol[start="3"] > li')

    await shown(item.locator('pre')).toBe('ls #\\u{202e}')
    await button('Copy', item).click()
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('ls #\u202e')
  })

  test('has the same space between blocks of every kind', async () => {
    const { panel } = await run(
      'Text\n\n## Heading\n\n- item\n\n> quote\n\n```\ncode\n```\n\n| a |\n|---|\n| 1 |',
    )
    const blocks = panel.locator('.markdown > *')
    await countOf(blocks).toBe(6)
    const boxes = await blocks.evaluateAll((all) =>
      all.map((block) => block.getBoundingClientRect().toJSON()),
    )
    const gaps = boxes.slice(1).map(({ top }, index) => Math.round(top - boxes[index].bottom))
    expect(gaps).toEqual([10, 10, 10, 10, 10])
  })

  test('keeps its words under thousands of nested marks', async () => {
    const { panel } = await run(`${'*a '.repeat(5000)}innermost${' b*'.repeat(5000)}`)
    await shown(panel.locator('.markdown')).toBe(`${'a '.repeat(5000)}innermost${' b'.repeat(5000)}`)
  })

  test('is followed as it streams, until the reader scrolls back', async () => {
    const title = marker()
    const gates = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
    const part = (name: string) => `${'A line.\n\n'.repeat(60)}End of ${name}.\n\n`
    dsh.model.on(title, [
      part('one'),
      { wait: gates[0]!.promise },
      part('two'),
      { wait: gates[1]!.promise },
      part('three'),
    ])
    await client.submit(title)
    const { page, region } = await openTask(title)
    const timeline = region('Timeline')

    await inView(timeline.getByText('End of one.')).toBe(true)
    gates[0]!.resolve()
    await inView(timeline.getByText('End of two.')).toBe(true)
    await timeline.hover()
    await page.mouse.wheel(0, -100_000)
    await inView(timeline.getByText(title)).toBe(true)
    await timeline.getByText('A line.').first().selectText()
    gates[1]!.resolve()
    await shown(region('Task')).toMatch(/^Completed.*End of three\./)
    await inView(timeline.getByText(title)).toBe(true)
    expect(await timeline.getByText('A line.').count()).toBe(180)
    expect(await page.evaluate(() => String(getSelection()))).toBe('A line.')
  })
})

describe('parts', () => {
  test("of a message are shown as data, links and files, with the node's token masked", async () => {
    const title = marker()
    dsh.model.on(title, 'read')
    const parts = [
      { text: title },
      { data: { order: 17, [dsh.token!]: true } },
      { url: `${dsh.model.url}/spec.pdf`, filename: 'spec.pdf' },
      { url: 'javascript:alert(1)', filename: '\u202efdp.exe' },
      { raw: btoa(`<p>${dsh.token}</p>`), filename: '说明.html', mediaType: 'text/html' },
    ]
    await client.send('', { parts })
    const view = await openTask(title)
    const timeline = view.region('Timeline')

    await shown(timeline).toMatch(
      /"order": 17, "\[redacted\]": true.*spec\.pdf.*\\u\{202e\}fdp\.exe javascript:alert.*说明\.html text\/html · \d+ bytes/,
    )
    await shown(timeline.getByRole('link')).toBe(`${dsh.model.url}/spec.pdf`)
    const { name, bytes, url } = await download(view, '说明.html')
    expect([name, String(bytes)]).toEqual(['说明.html', '<p>[redacted]</p>'])
    expect((await fetch(url)).headers.get('content-type')).toBe('application/octet-stream')
    expect((await fetch(`${url}x`)).status).toBe(404)
  })

  test('of artifacts are shown and downloaded, a file that is too large for an event too', async () => {
    const large = randomBytes(9_000_000)
    writeFileSync(join(dsh.workspace, 'large.bin'), large)
    const publish = (args: object) => ({ tool: 'publish_artifact', arguments: args })
    const view = await run(
      publish({ name: 'dump', description: 'Everything', path: 'large.bin' }),
      publish({ name: 'totals', data: { sum: 42 } }),
      'Published.',
    )

    await shown(view.region('Timeline')).toMatch(
      /Artifact: dump .*Everything large\.bin .* 9 MB.*Artifact: totals .*"sum": 42/,
    )
    expect((await download(view, 'large.bin')).bytes.equals(large)).toBe(true)
    const totals = await download(view, '"sum"')
    expect([totals.name, JSON.parse(String(totals.bytes))]).toEqual(['totals.json', { sum: 42 }])
  })
})

test('a task that a crash cut off is shown as continued', async () => {
  const held = dsh.model.hold({ before: ['Half of it,'], after: [' and the rest.'] })
  await client.submit(held.prompt)
  const { panel, region } = await openTask(held.prompt)
  await shown(region('Timeline')).toContain('Half of it')

  await dsh.process.kill('SIGKILL')
  held.release()
  await dsh.start()
  client = await dsh.client()
  await shown(region('Timeline')).toMatch(
    /Half of it, Interrupted.*Continued from where it had stopped.*Completed/,
  )
  await shown(region('Details')).toContain('Times continued 1')
  await countOf(panel.getByRole('alert')).toBe(0)
})

test('a task that is erased leaves the view', async () => {
  const title = marker()
  await client.send(title, { contextId: title })
  const { panel, region } = await openTask(title)
  await shown(region('Timeline')).toContain(`echo: ${title}`)

  await using connection = await connect({ home: dsh.home }, 'node')
  const [conversation] = await connection.node.conversations({ name: title })
  await connection.node.forget({ conversationKeys: [conversation!.conversationKey] })
  await shown(panel.getByRole('alert')).toContain('no task has the id')
  await shown(region('Task')).not.toContain(title)
})
