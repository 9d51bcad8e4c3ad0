/* The REST API's answers, as the gateway's schemas define them. The page gets only types, and none of its code. */

import type { FootprintAnswer, OverviewAnswer } from '../../../gateway/src/schemas/monitor-schemas.js';
import type { LogAnswer, PluginAnswer } from '../../../gateway/src/schemas/plugin-schemas.js';
import type { CatalogAnswer, RegionAnswer } from '../../../gateway/src/schemas/dataset-schemas.js';

export type { ListPage, ProblemDetails } from '#control';
export type { Traffic } from '#plan';
export type { TokenAnswer } from '../../../gateway/src/schemas/token-schemas.js';
export type { RejectAnswer, SourceAnswer } from '../../../gateway/src/schemas/source-schemas.js';
export type { BacktestAnswer, WhyAnswer } from '../../../gateway/src/schemas/evidence-schemas.js';
export type { FlowAnswer, NetworkAnswer } from '../../../gateway/src/schemas/network-schemas.js';
export type { DescriptionAnswer, StreamAnswer } from '../../../gateway/src/schemas/stream-schemas.js';
export type { ExplanationAnswer, SubscriptionAnswer } from '../../../gateway/src/schemas/subscription-schemas.js';
export type { CatalogAnswer, FootprintAnswer, LogAnswer, OverviewAnswer, PluginAnswer, RegionAnswer };

export type ListedPeer = OverviewAnswer['peers'][number];
export type ListedLink = OverviewAnswer['links'][number];
export type ListedSubscription = OverviewAnswer['subscriptions'][number];
export type ListedRejection = OverviewAnswer['rejections'][number];
export type FootprintBox = FootprintAnswer['boxes'][number];
export type SkyPosition = FootprintAnswer['polygons'][number][number];
export type PluginField = PluginAnswer['exports'][number]['parameters'][number];
export type DatasetAnswer = CatalogAnswer | RegionAnswer;
