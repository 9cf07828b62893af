// The replies that asking, the budget and the admin pages read. Some add to those of api.d.ts.

interface Dataset { zone: string; time_field: string }

interface Version { overdue_since?: string }

interface Plan { dataset: string; window: string }

interface Quote { kept?: string }

interface Cost { periods: number; epsilon_per_period: number }

interface QueryRequest extends Partial<Definition> { from?: string; to?: string }

interface Asked { owner: string; dataset: string; at: string; kept_until: string; request?: QueryRequest; from?: string; to?: string }

interface QueryReply { asked: Asked; definition?: Definition; columns?: { groups: string[] | null; values: string[] | null } }

type Period = NonNullable<Budget["period"]> & { start: string };

interface Budget {
  zone: string;
  lifetime_delta?: number;
  upcoming?: Period[];
  periods?: { start: string; epsilon_spent: number; share_spent: number }[];
}

interface Grant {
  id: string;
  datasets?: string[];
  share?: number;
  expires_at?: string;
  public?: boolean;
  clearance?: string;
  allowed_addresses?: string[];
  suspended?: string;
}

interface User { name: string; first_seen: string; sessions: number; suspended?: string }

interface Alert { name: string; severity: "warning" | "critical"; summary: string; since: string; resolved?: string }

interface AuditRecord {
  number: number;
  time: string;
  principal: string;
  action: string;
  result: "done" | "refused" | "failed";
  dataset?: string;
  target?: string;
  fields?: string[];
  count?: number;
  detail?: string;
}

interface Verdict { first: number; last: number; signature: string; problems?: string[] }

interface Receipt {
  id: string;
  persons: number;
  events_deleted: number;
  events_anonymized: number;
  cells_corrected: number;
  exports_withheld: number;
  blocked_until?: string;
}
