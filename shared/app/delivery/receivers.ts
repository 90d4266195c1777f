/** Who is notified of a cluster's findings. The last notice is tracked for each receiver separately. */

import { unique } from '../../base/collections.ts';
import { matchesAny, matchesTags } from '../../base/wildcards.ts';
import type { Receiver } from '../../core/decision/outbox-item.ts';
import type { Finding } from '../../core/findings/finding.ts';
import type { Cluster } from '../../core/model/cluster.ts';
import type { SlackConfig, SlackRoute, SlackTarget } from '../../io/config/slack-settings.ts';

type Tags = Record<string, string>;

export function receiversFor(cluster: Cluster, slack: SlackConfig | undefined): Receiver[] {
  const topics = (['cluster-topic', 'fleet-topic'] as const).map((destination) => ({
    destination,
    address: cluster.id,
    route: () => [],
  }));
  if (!slack) return topics;
  const channels = [...slackTargets(slack).keys()].map((address) => ({
    destination: 'slack' as const,
    address,
    route(finding: Finding, tags: Tags) {
      const here = routesFor(slack, finding, cluster, tags).filter((route) => addressOf(route, slack) === address);
      return here.length > 0 ? unique(here.flatMap(({ mention }) => mention ?? [])) : undefined;
    },
  }));
  return [...topics, ...channels];
}

const DEFAULT_ROUTE: SlackRoute = { match: {}, continue: false };

/** Every place that the settings post to, by its address. */
export const slackTargets = (slack: SlackConfig): Map<string, SlackTarget> =>
  new Map([...slack.routes, DEFAULT_ROUTE].map((route) => [addressOf(route, slack), targetOf(route, slack)]));

function targetOf(route: SlackRoute, slack: SlackConfig): SlackTarget {
  const { parameter, secret } = route.parameter || route.secret ? route : slack;
  return { parameter, secret, channel: route.channel ?? slack.channel };
}

/** The default secret is left out, so that moving it does not announce everything again. */
function addressOf(route: SlackRoute, slack: SlackConfig): string {
  const [own, usual] = [route, slack].map(({ parameter, secret }) => parameter ?? secret);
  const parts = [route.channel ?? slack.channel, own === usual ? undefined : own];
  return parts.filter(Boolean).join(' via ') || 'default';
}

function routesFor({ routes }: SlackConfig, finding: Finding, cluster: Cluster, tags: Tags): SlackRoute[] {
  const fitting = [...routes, DEFAULT_ROUTE].filter(
    ({ match }) =>
      matchesAny([cluster.account], match.account) &&
      matchesAny([cluster.region], match.region) &&
      matchesAny([cluster.name, cluster.id], match.cluster) &&
      matchesAny([finding.rule], match.rule) &&
      matchesAny([finding.severity], match.severity) &&
      matchesTags(tags, match.tags ?? {}),
  );
  return fitting.slice(0, fitting.findIndex((route) => !route.continue) + 1);
}
