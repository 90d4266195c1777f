import { minutes } from '../../../base/time.ts';
import { defineErrorRule } from '../../engine/error-rule.ts';
import { safe } from '../../remedies/commands.ts';
import { setValues } from '../../remedies/controller.ts';

/**
 * The pricing controller logs an error at each failed update, and retries at least every 1,000 seconds. After an
 * update that works it waits 12 hours, so a new fault can take that long to show.
 */
export const pricingUnavailable = defineErrorRule({
  id: 'pricing-unavailable',
  summary: 'Karpenter cannot fetch current prices, and uses the list built into it.',
  confirm: 'The cluster has no route to the Price List API, is in GovCloud, or is denied pricing:GetProducts.',
  example: 'updating pricing, retreiving on-demand pricing data, request send failed',
  severity: 'info',
  grace: minutes(10),
  quiet: minutes(75),
  subject: 'prices',
  fields: ['onDemand'],
  signatures: [
    {
      phrase: 'pricing',
      pattern:
        /(?:updating (?:on-demand |spot )?pricing|retr(?:ei|ie)ving (?:on-demand|spot) pricing data),|api\.pricing\.|pricing:GetProducts|no (?:on-demand|spot) pricing found/,
    },
  ],
  fieldsOf: ({ text }) => ({ onDemand: /on-demand|api\.pricing\.|pricing:Get/.test(text) ? 'true' : undefined }),

  describe: ({ onDemand }, context) => ({
    title: 'Karpenter cannot fetch current prices',
    cause: onDemand
      ? 'The Price List API cannot be reached from this VPC, or the role is not allowed to call it.'
      : 'The price lookup fails. Spot prices come from EC2, and on-demand prices from the Price List API.',
    impact: 'Nodes still launch, but are chosen by the prices from when this release was built.',
    remedy: [
      safe("Allow pricing:GetProducts and ec2:DescribeSpotPriceHistory for the controller's role."),
      ...(onDemand
        ? setValues(
            context,
            'Or turn off the on-demand price lookup.',
            { 'settings.isolatedVPC': true },
            'the VPC is meant to have no route to the internet',
          )
        : []),
    ],
  }),
});
