import { temporaryDirectory } from '../support/cleanup.ts'
import { journalContract } from './contract.ts'

journalContract(async () => ({ dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() }))
