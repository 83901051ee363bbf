/** The pictures in docs/machines.md. Each tells one story; together they show every state. */
import { conversationMachine } from '../../machines/conversation/machine.ts'
import { deliveryMachine } from '../../machines/delivery.ts'
import { membershipMachine } from '../../machines/membership.ts'
import { peerCallMachine } from '../../machines/peer-call.ts'
import { runMachine } from '../../machines/run.ts'
import { supervisorMachine } from '../../machines/supervisor.ts'
import type { View } from './diagram.ts'

const task = { machine: conversationMachine, region: 'task' }
const agent = { machine: conversationMachine, region: 'agent' }
const LETTING_GO = ['unload', 'leaseLost']

export const VIEWS: Record<string, View> = {
  task: {
    ...task,
    states: ['idle', 'submitted', 'working', 'inputRequired', 'terminal'],
    anyStateAs: 'working',
    without: ['recover'],
  },
  input: {
    ...task,
    states: [
      'submitted.waitingForSlot',
      'submitted.waitingForAgent',
      'working',
      'inputRequired.question',
      'inputRequired.approval',
    ],
    anyStateAs: 'working',
  },
  start: {
    ...task,
    states: [
      'submitted.waitingForSlot',
      'submitted.waitingForAgent',
      'submitted.backingOff',
      'working',
      'terminal',
    ],
    without: ['turnTimedOut'],
  },
  pause: {
    ...task,
    states: ['submitted.waitingForSlot', 'submitted.waitingForAgent', 'working', 'submitted.paused'],
  },
  share: {
    ...task,
    states: ['submitted.waitingForSlot', 'submitted.waitingForAgent', 'working.running', 'terminal'],
    without: ['cancel', 'turnTimedOut'],
  },
  chat: {
    ...task,
    states: ['working.running', 'submitted.waitingForChat', 'submitted.waitingForSlot', 'terminal'],
    without: ['cancel', 'turnTimedOut', 'queueTimedOut', 'checkpoint', 'slotWanted', 'approvalRequested'],
  },
  mode: { machine: conversationMachine, region: 'mode', states: ['active', 'paused'] },
  peer: { ...task, states: ['working.running', 'working.waitingOnPeer', 'working.reclaimingSlot'] },
  recovery: {
    ...task,
    states: ['loaded', 'idle', 'terminal', 'inputRequired', 'submitted', 'suspended'],
    anyStateAs: 'loaded',
    only: ['recover', ...LETTING_GO],
  },
  erasure: {
    ...task,
    states: [
      'loaded',
      'terminal',
      'erasing.notifying',
      'erasing.waitingForAgent',
      'erasing.removing',
      'idle',
    ],
    anyStateAs: 'idle',
    without: ['cancel', 'turnEnded', 'flushed', 'flushFailed', 'settleTimedOut'],
  },
  eviction: {
    ...agent,
    states: ['cold', 'opening.creating', 'opening.resuming', 'live.ready', 'live.idle', 'evicting'],
    without: [...LETTING_GO, 'agentLost', 'reset', 'agentUnavailable'],
  },
  'dispose-during-create': {
    ...agent,
    states: ['cold', 'opening', 'disposingDuringCreate', 'live', 'evicting', 'historyUnavailable'],
    without: ['turnEnded', 'flushed', 'flushFailed', 'settleTimedOut'],
  },
  deadlines: {
    ...agent,
    states: ['opening', 'unresponsive.opening', 'evicting', 'unresponsive.closing', 'cold'],
  },
  turn: {
    ...agent,
    states: [
      'live.ready',
      'live.inTurn.needed',
      'live.inTurn.parked',
      'live.settling.stopping',
      'live.settling.flushing',
      'evicting',
    ],
    without: LETTING_GO,
  },
  run: {
    machine: runMachine,
    states: [
      'resting',
      'underWay.work.wanted',
      'underWay.work.haltingSubagents',
      'underWay.work.windingDown',
      'cutShort',
    ],
  },
  'run-turn': {
    machine: runMachine,
    region: 'underWay.turn',
    states: ['waiting.withSlot', 'waiting.behindChat', 'open', 'canceling'],
  },
  node: {
    machine: supervisorMachine,
    region: 'node',
    states: ['starting', 'offline', 'recovering', 'refusing', 'running', 'degraded', 'stopping', 'stopped'],
  },
  degraded: {
    machine: supervisorMachine,
    region: 'node',
    states: ['running', 'degraded.repairing', 'degraded.backingOff', 'degraded.awaitingLease'],
  },
  drain: {
    machine: supervisorMachine,
    region: 'drain',
    states: ['off', 'draining.pausing', 'draining.drained', 'over'],
  },
  hub: {
    machine: supervisorMachine,
    region: 'hub',
    states: [
      'off',
      'misconfigured',
      'waiting',
      'linked.connecting',
      'linked.registering',
      'linked.ready.resting',
      'linked.ready.beating',
      'backingOff',
      'closed',
    ],
    without: ['reconnect'],
  },
  delivery: { machine: deliveryMachine, states: ['loading', 'unloaded', 'active', 'finished'] },
  reader: { machine: deliveryMachine, region: 'active.reader', states: ['waiting', 'reading', 'failing'] },
  sender: { machine: deliveryMachine, region: 'active.sender', states: ['sending', 'backingOff'] },
  cursor: { machine: deliveryMachine, region: 'active.cursor', states: ['saved', 'saving', 'unsaved'] },
  'peer-call': { machine: peerCallMachine, states: ['open', 'canceling', 'ended'] },
  'peer-tries': {
    machine: peerCallMachine,
    region: 'open',
    states: [
      'trying.connecting',
      'trying.sending',
      'trying.unacknowledged',
      'trying.following',
      'trying.awaitingAuthorization',
      'trying.lingering',
      'backingOff',
    ],
  },
  lease: {
    machine: membershipMachine,
    region: 'lease',
    states: [
      'outside',
      'joining',
      'member.sweeping',
      'member.resting',
      'member.renewing',
      'lapsed.waiting',
      'lapsed.rejoining',
      'leaving',
    ],
  },
  contact: { machine: membershipMachine, region: 'contact', states: ['inTouch', 'outOfTouch'] },
  claims: { machine: membershipMachine, region: 'claims', states: ['claiming', 'draining', 'stopped'] },
}
