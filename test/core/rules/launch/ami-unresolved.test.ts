import { brokenClass, clusterWith, nodeClass } from '../../../support/cluster.ts';
import { classErrors } from '../../../support/log-lines.ts';
import { testRule } from '../../../support/rule-tester.ts';

const noAlias = classErrors('getting amis, failed to discover any AMIs for alias (alias=al2023@v20240101)');

testRule('ami-unresolved', {
  finds: {
    'the alias, though AMIsReady stays true': {
      objects: clusterWith(),
      log: noAlias,
      confidence: 'suspected',
      says: ['al2023@v20240101'],
    },
    'the end of AL2': {
      objects: clusterWith(
        ...brokenClass('AMIsReady', 'UnsupportedAlias', 'AL2 aliases are no longer supported on EKS 1.33+'),
      ),
      says: ['al2023'],
    },
  },
  spares: {
    'a class that has become ready since': {
      objects: clusterWith(nodeClass('default', { readyFor: 0 })),
      log: noAlias,
    },
  },
});
