/** Signs cards with the operator's key, and gives its public half as a JWK. */
import { createPrivateKey, createPublicKey } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { calculateJwkThumbprint, exportJWK, FlattenedSign, type JWK } from 'jose'
import { canonicalJson } from '../../../common/json.ts'

export const JWKS_PATH = '/.well-known/jwks.json'

/** By the key's curve, or its type if it has none. */
const ALGORITHMS: Record<string, string> = {
  'P-256': 'ES256',
  'P-384': 'ES384',
  'P-521': 'ES512',
  Ed25519: 'EdDSA',
  RSA: 'RS256',
}

export interface Signer {
  readonly publicKey: JWK
  sign(card: object, url: string): Promise<{ protected?: string; signature: string }>
}

export async function loadSigner(keyFile: string): Promise<Signer> {
  try {
    const key = createPrivateKey(await readFile(keyFile))
    const jwk = await exportJWK(createPublicKey(key))
    const alg = ALGORITHMS[jwk.crv ?? jwk.kty ?? '']
    if (!alg) throw new Error('the key is of another kind')
    const kid = await calculateJwkThumbprint(jwk)
    const sign: Signer['sign'] = async (card, url) => {
      const header = { alg, typ: 'JOSE', kid, jku: url.replace(/\/?$/, JWKS_PATH) }
      // The SDK's canonical form leaves some fields out, so ours is used to sign them all.
      const jws = await new FlattenedSign(Buffer.from(canonicalJson(card)))
        .setProtectedHeader(header)
        .sign(key)
      return { protected: jws.protected, signature: jws.signature }
    }
    // Sign once now, so that a key which is too weak fails at start-up instead of at the first request.
    await sign({}, '')
    return { publicKey: { ...jwk, alg, kid, use: 'sig' }, sign }
  } catch (cause) {
    throw new Error('card.signingKeyFile takes an EC, Ed25519 or RSA private key, as PEM', { cause })
  }
}
