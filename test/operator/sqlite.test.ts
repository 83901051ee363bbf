import { operatorSuite } from './journal-suite.ts'
import { openStore } from './support.ts'

operatorSuite(openStore)
