/** What must hold after a printed remedy was followed. By then, every pod is known to run. */
import assert from 'node:assert/strict';
import { readyCondition } from './node-objects.ts';

const instanceOf = (providerID) => providerID?.split('/').at(-1);

/** Every running instance is a Ready node with a sound NodeClaim, and there is no other NodeClaim. */
export async function leavesNoInstanceBehind({ aws, kubernetes, note }) {
  const running = aws.ec2.running().map(({ id }) => id);
  const claims = await kubernetes.list('/apis/karpenter.sh/v1/nodeclaims');
  const nodes = await kubernetes.list('/api/v1/nodes?labelSelector=karpenter.sh/nodepool');
  assert.deepEqual(claims.map(({ status }) => instanceOf(status.providerID)).sort(), running.sort());
  assert.deepEqual(nodes.map(({ spec }) => instanceOf(spec.providerID)).sort(), running.sort());
  assert.ok(claims.every(({ metadata, spec }) => spec.nodeClassRef.group && !metadata.deletionTimestamp));
  assert.ok(nodes.every((node) => readyCondition(node).status === 'True'));
  note(`Checked that each running instance (${running.length}) is a Ready node with a sound NodeClaim.`);
}

export async function keepsEveryNode(lab) {
  await leavesNoInstanceBehind(lab);
  assert.equal(lab.aws.ec2.running().length, lab.aws.ec2.instances.size);
  lab.note('Checked that no instance was terminated.');
}
