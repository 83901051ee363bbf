/** With `NODE_USE_ENV_PROXY=1`, `fetch` goes through a proxy. This gives other connections the same route. */
import http from 'node:http'
import https from 'node:https'
import { HttpsProxyAgent } from 'https-proxy-agent'

/** An agent that tunnels to `url`, or nothing if that is reached directly. Aborting `signal` closes its sockets. */
export function tunnelTo(url: URL, signal: AbortSignal): http.Agent | undefined {
  const proxy = proxyFor(url)
  return proxy ? new HttpsProxyAgent(proxy, { signal }) : undefined
}

/** The proxy that `fetch` would use for this URL. Node has no API for asking, so this repeats its rules. */
export function proxyFor(url: URL): string | undefined {
  // Node gives its default agents the environment only if the variable or `--use-env-proxy` asks for it.
  const agents = [https.globalAgent, http.globalAgent] as { options?: http.AgentOptions }[]
  const env = agents.find(({ options }) => options?.proxyEnv)?.options?.proxyEnv
  if (!env || isExempt(url, env.no_proxy ?? env.NO_PROXY ?? '')) return undefined
  const forTls = url.protocol === 'https:' ? (env.https_proxy ?? env.HTTPS_PROXY) : undefined
  return forTls || (env.http_proxy ?? env.HTTP_PROXY) || undefined
}

/** A `NO_PROXY` entry covers a host and its subdomains, and only one port if it names one. */
function isExempt({ protocol, hostname, port }: URL, noProxy: string): boolean {
  const names = [`.${hostname}`, `.${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`]
  const suffixes = noProxy.match(/[^,\s]+/g)?.map((entry) => entry.toLowerCase().replace(/^(\*?\.)?/, '.'))
  return noProxy === '*' || names.some((name) => suffixes?.some((suffix) => name.endsWith(suffix)))
}
