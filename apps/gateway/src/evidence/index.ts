import type { Type } from '@nestjs/common';

export const EVIDENCE: { controllers: Type[]; providers: Type[] } = { controllers: [], providers: [] };
