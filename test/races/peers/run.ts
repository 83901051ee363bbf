import { Model } from '../checkers/model.ts'
import { settling } from '../checkers/settling.ts'
import { slots } from '../checkers/slots.ts'
import { Run } from '../simulation/run.ts'
import type { Setup } from '../simulation/world.ts'
import { oneId, replies } from './checkers.ts'
import { PeerWorld } from './world.ts'

export function startWithPeer(setup: Setup) {
  const world = new PeerWorld(setup)
  const model = new Model()
  return new PeerRun(world, [oneId(), replies(), slots(world), settling(world, model), model]).begin()
}

class PeerRun extends Run {
  /** Stops the peer's faults too, and waits for every open call to end. */
  override async settle() {
    const world = this.world as PeerWorld
    await this.check()
    this.made.push({ name: '(the peer recovers)', firstEvent: world.events.length })
    world.peer.recover()
    await this.makeAll(
      ({ name }) => /^(finish |peer answers )| tells its peer /.test(name),
      ({ name }) => name === 'wait' && world.isCalling,
    )
    await super.settle()
  }
}
