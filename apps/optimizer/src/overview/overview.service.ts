import { Injectable } from '@nestjs/common';
import type { Overview, SubscriptionInfo, SubscriptionRequest } from '#control';

@Injectable()
export class OverviewService {
  describe(): Promise<Overview> {
    return Promise.resolve({});
  }

  /** Sees how a request to subscribe ends, and passes that on. */
  watch(_request: SubscriptionRequest, outcome: Promise<SubscriptionInfo>): Promise<SubscriptionInfo> {
    return outcome;
  }
}
