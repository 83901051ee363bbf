import { hubContract } from './contract/index.ts'
import { buildAspNetHub } from './support/hubs.ts'

hubContract(await buildAspNetHub())
