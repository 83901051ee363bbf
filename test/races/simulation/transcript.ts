import type { HeldCall } from '../../../machines/conversation.ts'
import type { Recorded } from '../../../machines/facts.ts'
import { describeWebhook } from '../webhooks/events.ts'
import { describePeer } from '../peers/events.ts'
import { nameOfMessage, type Event } from './events.ts'

/** An event as a line of a transcript. It is empty if the move's name already says what happened. */
export function describe(event: Event): string {
  switch (event.type) {
    case 'node':
      return event.change === 'stopped' ? 'node     has stopped' : ''
    case 'drain':
      return event.change === 'finished' ? 'node     has drained' : ''
    case 'timePassed':
      return `clock    ${event.ms < 1000 ? `${event.ms} ms` : `${Math.round(event.ms / 1000)} s`} pass`
    case 'logged':
      return `log      ${event.message}`
    case 'machine':
      return `machine  ${event.conversation}: ${event.task ? `${event.task} | ${event.agent}` : 'not in memory'}`
    case 'acknowledged':
      return `caller   ${event.message} is acknowledged`
    case 'refused':
      return `caller   ${event.message} is refused: ${event.reason}`
    case 'cancelConfirmed':
      return `caller   cancel ${event.task} is confirmed`
    case 'eraseConfirmed':
      return `caller   erase ${event.conversation} is confirmed`
    case 'sessionsRemoved':
      return `dsh      loses ${event.sessions.length} of its sessions`
    case 'heard':
      return `caller   ${event.subscriber} has ${event.state} ${JSON.stringify(event.answer)} at event ${event.seq}`
    case 'streamEnded':
      return `caller   ${event.subscriber} is ${event.error ? `cut off: ${event.error}` : 'done'}`
    case 'reported':
      return `hub      hears ${event.task} ${event.state ? `status ${event.state}` : event.kind}`
    case 'webhook':
      return describeWebhook(event)
    case 'stored':
      return `journal  ${event.task ?? event.conversation} ${event.fact.type} ${detailOf(event.fact)}`.trimEnd()
    case 'claimed':
      return `journal  ${event.node} gets a lease`
    case 'outcomeLost':
      return `node     never learns that ${event.operation} took effect`
    case 'opening':
      return `dsh      is asked to ${event.historyLength === null ? 'create' : 'resume'} ${event.conversation} as agent ${event.handle}`
    case 'disposing':
      return `dsh      is asked to dispose agent ${event.handle}`
    case 'prompted':
      if (!event.continuation) return `dsh      runs ${event.message} on agent ${event.handle}`
      return `dsh      continues ${event.task} on agent ${event.handle}${describeHeld(event.continuation.heldCall)}`
    case 'checkpointPassed':
      return `dsh      ${event.task} is let past its checkpoint`
    case 'stepPassed':
      return `dsh      ${event.task} may call the model`
    case 'stopAsked':
      return `dsh      is asked to stop ${event.task}`
    case 'approvalDecided':
      return `dsh      ${event.request} is ${event.granted ? 'granted' : 'refused'}`
    case 'peer':
      return describePeer(event)
    case 'peerReturned':
      return `dsh      ${event.task} goes on after its peer`
    default:
      return ''
  }
}

function describeHeld(call?: HeldCall) {
  return call
    ? `, with call ${call.seq} ${{ true: 'granted', false: 'refused' }[`${call.granted}`] ?? 'not run'}`
    : ''
}

function detailOf(fact: Recorded): string {
  switch (fact.type) {
    case 'sessionBound':
      return fact.cause
    case 'messageReceived':
      return nameOfMessage(fact.message)
    case 'taskHeld':
      return fact.byChat ? 'by the chat' : fact.byTaskId ? '' : 'no longer'
    case 'answerWritten':
      return `${fact.replace ? '=' : '+'} ${JSON.stringify(fact.text)}`
    case 'inputRequested':
      return fact.request.id
    case 'taskEnded':
      return `${fact.state} ${fact.failure?.code ?? ''}`
    default:
      return ''
  }
}
