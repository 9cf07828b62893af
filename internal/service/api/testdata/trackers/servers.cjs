// Sends two people's purchases, and one of nobody's where the SDK allows that, with
// each maker's SDK for Node. Its arguments are the service's address and the keys, as JSON.
"use strict";

const net = require("node:net");

const service = process.argv[2];
/** @type {Record<string, string>} */
const keys = JSON.parse(process.argv[3]);
const people = ["ann", "bob"];

// Every client's connection starts here, so none can reach its maker.
const connect = net.Socket.prototype.connect;
/** @param {any[]} args */
net.Socket.prototype.connect = function (...args) {
  const { host } = [args[0]].flat()[0];
  if (host !== "127.0.0.1") {
    console.error(`an SDK tried to reach ${host}`);
    process.exit(1);
  }
  return Reflect.apply(connect, this, args);
};

async function segment() {
  const { Analytics } = require("@segment/analytics-node");
  const analytics = new Analytics({ writeKey: keys.segment, host: service });
  for (const userId of people) {
    analytics.track({ userId, event: "segment", properties: { price: 10 } });
  }
  analytics.track({ userId: "undefined", event: "segment", properties: { price: 10 } });
  await analytics.closeAndFlush();
}

async function rudder() {
  const Analytics = require("@rudderstack/rudder-sdk-node");
  const client = new Analytics(keys.rudder, { dataPlaneUrl: `${service}/v1/datasets/segment/segment` });
  const purchase = { event: "rudder", properties: { price: 10 } };
  const sent = people.map((anonymousId) => new Promise((done) => client.track({ anonymousId, ...purchase }, () => done(null))));
  await client.flush();
  await Promise.all(sent);
}

/** @param {"http" | "proto"} encoding */
async function otlp(encoding) {
  const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${encoding}`);
  const { resourceFromAttributes } = require("@opentelemetry/resources");
  const { BatchLogRecordProcessor, LoggerProvider } = require("@opentelemetry/sdk-logs");
  const exporter = new OTLPLogExporter({
    url: `${service}/v1/datasets/otlp/otlp/v1/logs`,
    headers: { Authorization: `Bearer ${keys[encoding]}` },
    compression: "gzip",
  });
  const provider = new LoggerProvider({
    resource: resourceFromAttributes({ "service.name": encoding }),
    processors: [new BatchLogRecordProcessor({ exporter })],
  });
  const logger = provider.getLogger("checkout");
  const timestamp = new Date("2026-03-02T09:30:00Z");
  for (const person of people) {
    logger.emit({ timestamp, attributes: { "user.id": person, "order.price": 10 } });
  }
  logger.emit({ timestamp, body: "of nobody" });
  await provider.shutdown();
}

async function snowplow() {
  const { newTracker, buildSelfDescribingEvent } = require("@snowplow/node-tracker");
  await new Promise((done) => {
    const tracker = newTracker(
      { namespace: "test", appId: "node", encodeBase64: true },
      {
        endpoint: `${service}/v1/datasets/snowplow/snowplow/${keys.snowplow}`,
        bufferSize: people.length,
        onRequestSuccess: done,
        // This tracker keeps what it may retry, and sends it with the next flush.
        onRequestFailure: () => tracker.flush(),
      },
    );
    for (const person of people) {
      tracker.setUserId(person);
      tracker.track(buildSelfDescribingEvent({ event: { schema: "iglu:com.acme/purchase/jsonschema/1-0-0", data: { price: 10 } } }));
    }
  });
}

// An exporter tells of a partial success only in its own log.
const { diag, DiagConsoleLogger, DiagLogLevel } = require("@opentelemetry/api");
diag.setLogger(new DiagConsoleLogger(), DiagLogLevel.WARN);

Promise.all([segment(), rudder(), otlp("http"), otlp("proto"), snowplow()]).then(() => process.exit(0));
