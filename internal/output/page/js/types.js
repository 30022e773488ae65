// The JSON that the Go side writes. Only the type checker reads this file.

/**
 * @typedef {Node | string | number | false | null | undefined} Leaf
 * @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Content
 * @typedef {Record<string, string | number | undefined>} Attributes
 * @typedef {Record<string, string | number | undefined>} Changes parameters of the address; undefined removes one
 * @typedef {{from: number, to: number}} Period in Unix milliseconds
 */

/**
 * @typedef {object} KafkaEvent as in docs/events.md
 * @property {string} ts
 * @property {string} level
 * @property {string} event
 * @property {string} msg
 * @property {number} [conn]
 * @property {string} [client]
 * @property {string} [client_id]
 * @property {string} [broker]
 * @property {number} [broker_id]
 * @property {string} [cluster_id]
 * @property {string} [tap]
 * @property {string} [file]
 * @property {number} [packet]
 * @property {number} [request_packet]
 * @property {string} [api]
 * @property {number} [api_version]
 * @property {number} [correlation_id]
 * @property {string} [topic]
 * @property {string[]} [topics]
 * @property {string} [group]
 * @property {string} [outcome]
 * @property {string} [error]
 * @property {string[]} [errors]
 * @property {number} [records]
 * @property {number} [latency_ms]
 * @property {boolean} [routine]
 * @property {string} [server]
 * @property {string} [owner]
 * @property {string} [op]
 * @property {string} [path]
 * @property {number} [xid]
 * @property {string} [trigger]
 */

/**
 * @typedef {object} DiagnosisFields
 * @property {string} kind
 * @property {string} anchor given by the page
 * @property {string} [finding_id]
 * @property {string} [caused_by]
 * @property {string} [confidence]
 * @property {string} [status]
 * @property {string} [advice]
 * @property {string} [first]
 * @property {string} [last]
 * @property {number} [duration_ms]
 * @property {number[]} [evidence]
 * @property {string[]} [hurt]
 * @property {string[]} [taps]
 * @typedef {KafkaEvent & DiagnosisFields} Diagnosis a finding or an impact
 */

/**
 * @typedef {{p50_ms: number, p90_ms: number, p99_ms: number, max_ms: number}} Latency
 * @typedef {{count: number, errors: number, unanswered: number, request_bytes: number, response_bytes: number, latency?: Latency}} Calls
 * @typedef {{records_written: number, bytes_written: number, records_read: number, bytes_read: number}} Moved
 * @typedef {{verdict?: string, no_findings?: string, writers: number, readers: number, blind_spots?: string[]}} Checked
 * @typedef {Moved & {source: string, inputs?: string[], packets: number, exchanges: number, events: number, first?: string, last?: string,
 *   duration_ms: number, encrypted_connections: number, clusters?: string[], taps?: string[], notes?: string[], scope?: string, checked: Checked}} Summary
 * @typedef {{connections: number, resets: number, turns: number, request_bytes: number, response_bytes: number, latency?: Latency}} Encrypted
 * @typedef {{cluster_id?: string, broker_id?: number, address?: string, other_addresses?: string[]}} BrokerName
 * @typedef {Calls & BrokerName & {rack?: string, broker_release?: string, state?: string, is_controller?: boolean, leader_count: number,
 *   replica_count: number, failed_connections: number, encrypted?: Encrypted}} Broker
 * @typedef {{partition: number, leader?: number, leader_epoch?: number, replicas?: number[], isr?: number[], adding_replicas?: number[],
 *   removing_replicas?: number[], high_watermark?: number, last_stable_offset?: number, state?: string, leader_changes?: number,
 *   records_written?: number, records_read?: number}} Partition
 * @typedef {{topic?: string, topic_id?: string}} TopicName
 * @typedef {Moved & TopicName & {cluster_id?: string, deleted?: boolean, idle?: boolean, writers?: string[], readers?: string[], partitions: Partition[]}} Topic
 * @typedef {{member_id: string, client_id?: string, instance_id?: string, host?: string, subscription?: string[],
 *   assignment?: Record<string, number[]>, left?: boolean, left_at?: string, reason?: string}} Member
 * @typedef {TopicName & {partition: number, committed?: number, high_watermark?: number, last_stable_offset?: number, lag?: number, owners?: string[]}} Offset
 * @typedef {{first: string, last: string, generation?: number, owns?: string, left?: boolean, reason?: string}} Span
 * @typedef {{first: string, last: string, generation?: number, reasons?: string[]}} Round
 * @typedef {{cluster_id?: string, group: string, group_type?: string, protocol?: string, state?: string, generation?: number, coordinator?: number,
 *   rebalances: number, lag?: number, write_to_read?: Latency & {records: number}, members: Member[], former_members?: Member[], offsets: Offset[], lanes?: {name: string, spans: Span[]}[], rounds?: Round[]}} Group
 * @typedef {{cluster_id?: string, transactional_id?: string, producer_id?: number, client_id?: string, state?: string, open_since?: string, open_ms?: number,
 *   partitions?: {topic: string, partition: number, first_offset?: number}[], timeout_ms?: number, commits: number, aborts: number}} Transaction
 * @typedef {{tap?: string, session_id?: string, owner?: string, role?: string, group?: string, host: string, server: string, state: string,
 *   timeout_ms?: number, estimated?: boolean, silence_ms?: number, opened?: string, ended?: string}} Session
 * @typedef {Calls & {tap?: string, client_id?: string, host?: string, software?: string, software_version?: string, principal?: string,
 *   connections: number, writes?: string[], reads?: string[]}} Client
 * @typedef {Calls & {api: string, waits?: boolean, error_counts?: Record<string, number>, brokers: (Calls & BrokerName)[]}} Api
 * @typedef {{exchanges?: number, bytes_written?: number, bytes_read?: number, problems?: number, timed?: number, mean_ms?: number, max_ms?: number}} Interval
 * @typedef {{first?: string, interval_ms: number, intervals: Interval[]}} Timeline
 * @typedef {{summary: Summary, impacts: Diagnosis[], findings: Diagnosis[], brokers: Broker[], topics: Topic[], groups: Group[],
 *   transactions: Transaction[], zookeeper_sessions?: Session[], clients: Client[], apis: Api[], timeline: Timeline, events: KafkaEvent[]}} KafkaReport
 */

/**
 * @typedef {{name?: string, kind: string, value?: string, note?: string, meaning?: string, from?: number, to?: number, children?: Tree[], left_out?: number}} Tree
 * @typedef {{size: number, header: Tree, body?: Tree, pieces: {from: number, hex: string}[]}} Message
 * @typedef {{id: number, event: KafkaEvent}} Row
 * @typedef {Row & {fields: Tree, meanings?: Record<string, string>, request?: Message, response?: Message, consequences?: Row[], more_consequences?: boolean}} Detail
 * @typedef {{file?: string, packet: number, detail: Detail}} Cited
 */

/**
 * @typedef {{live: boolean, reading: boolean, records: boolean, done: number, total: number, paused: boolean, skipped: number,
 *   kept: number, dropped: number, problem?: string}} Status
 * @typedef {{done: boolean, matches: number, searched: number, total: number}} Progress
 * @typedef {Progress & {start: number, rows: Row[], timeline?: Timeline, command: string, note?: string}} Listing
 * @typedef {{id: number, event: string, api?: string, first: number, last: number, count: number, state: string, retry?: boolean, msg: string}} Mark
 * @typedef {{conn?: number, broker: string, broker_id?: number, marks: Mark[]}} Lane
 * @typedef {Progress & {lanes: Lane[], cut_at?: string}} Conversation
 * @typedef {{path: string, values?: string[]}} Field
 */

/**
 * @typedef {object} View one of the explorer's
 * @property {HTMLElement} node
 * @property {(report: KafkaReport, status: Status) => Promise<void>} update is called when the address or the data has changed
 */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {string} style
 * @property {(row: T) => string | number | undefined} value is what it sorts by
 * @property {(row: T) => string} text is what it shows, and what its filter matches
 * @property {(text: string, row: T) => Content} [draw] shows the text in another way
 */

/**
 * @typedef {Omit<KafkaEvent, 'ts'> & {ts?: string, step: string, elapsed_ms?: number, after_ms?: number, offset?: number, duplicate?: boolean, aborted?: boolean, count?: number}} JourneyStep
 * @typedef {KafkaEvent & {partition: number, offset?: number, key?: string, value?: string, steps: JourneyStep[]}} Trace
 * @typedef {{share: number, traces?: Trace[], more?: boolean, notes?: string[]}} Journeys
 */
