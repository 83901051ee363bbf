import { hubContract } from './contract/index.ts'
import { startLocalHub } from './support/hubs.ts'

hubContract(startLocalHub)
