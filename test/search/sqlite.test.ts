import { openStore } from '../operator/support.ts'
import { searchSuite } from './suite.ts'

searchSuite(openStore)
