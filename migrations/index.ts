import { CreateCatalogue1798156800000 } from './1798156800000-create-catalogue.js';

/** The catalogue's versions, oldest first. A released migration is never edited. */
export const MIGRATIONS = [CreateCatalogue1798156800000];
