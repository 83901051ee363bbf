import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { Metrics } from '../../src/operator/metrics.ts'
import { openStore } from '../operator/support.ts'
import { example } from '../manual/pages.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { runToEnd } from '../support/program.ts'

const text = example('docs/deployment.md#prometheus-alerts', 'yaml')
const alerts: string[] = parse(text).groups[0].rules.map(({ alert }) => alert)

/** A value for each minute of an hour, in promtool's notation. */
const HEALTHY = {
  'up{job="dsh-a2a-node"}': '1x60',
  a2a_node_up: '1x60',
  a2a_node_settings_problems: '0x60',
  'a2a_node_tasks_ended_total{state="completed"}': '0+10x60',
  'a2a_node_tasks_ended_total{state="failed"}': '0+1x60',
  a2a_node_slots: '4x60',
  a2a_node_slots_in_use: '4x60',
  'a2a_node_tasks{state="submitted"}': '0x60',
  a2a_node_hub_ready: '0x60',
}
const FAULTS = {
  A2aNodeUnreachable: { 'up{job="dsh-a2a-node"}': '0x60' },
  A2aNodeTakesNoWork: { a2a_node_up: '0x60' },
  A2aNodeSettingsNotInForce: { a2a_node_settings_problems: '1x60' },
  A2aNodeTasksFailing: { 'a2a_node_tasks_ended_total{state="failed"}': '0+5x60' },
  A2aNodeSaturated: { 'a2a_node_tasks{state="submitted"}': '3x60' },
  A2aNodeOffTheHub: { a2a_node_hub_ready: '1x10 0x50' },
}

test('each alert fires on its own fault alone, and none on a healthy node', async () => {
  expect(Object.keys(FAULTS)).toEqual(alerts)
  const tests = [undefined, ...alerts].map((alert) => ({
    interval: '1m',
    input_series: Object.entries({ ...HEALTHY, ...FAULTS[alert!] }).map(([series, values]) => ({
      series,
      values,
    })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '1h',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }))
  const cwd = temporaryDirectory()
  writeFileSync(join(cwd, 'rules.yml'), text)
  writeFileSync(join(cwd, 'tests.yml'), JSON.stringify({ rule_files: ['rules.yml'], tests }))
  expect(await runToEnd('promtool', ['check', 'rules', 'rules.yml'], { cwd })).toContain('SUCCESS')
  expect(await runToEnd('promtool', ['test', 'rules', 'tests.yml'], { cwd })).toContain('SUCCESS')
})

test('the node has each metric that they name', async () => {
  const { node } = await openStore()
  const served = await new Metrics({ auth: { clients: [], jwt: null }, agents: [] }).render(
    await node.status(),
  )
  for (const name of text.match(/a2a_node_\w+/g)!) expect(served).toContain(`# TYPE ${name} `)
})

test('Prometheus takes the scrape job', async () => {
  const cwd = temporaryDirectory()
  writeFileSync(join(cwd, 'metrics.token'), 'the-token-of-the-scraper')
  const job = example('docs/monitoring.md#metrics', 'yaml prometheus', { '/etc/dsh': cwd })
  writeFileSync(join(cwd, 'prometheus.yml'), job)
  expect(await runToEnd('promtool', ['check', 'config', 'prometheus.yml'], { cwd })).toContain('SUCCESS')
})
