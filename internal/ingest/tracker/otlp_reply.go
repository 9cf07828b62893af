package tracker

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// OTLPReply returns an ExportLogsServiceResponse. With a message it is a partial
// success, which an exporter logs and does not retry.
func OTLPReply(asProtobuf bool, rejected int64, message string) []byte {
	switch {
	case asProtobuf && message == "":
		return nil
	case asProtobuf:
		reply := protowire.AppendTag(nil, 1, protowire.BytesType)
		return protowire.AppendBytes(reply, numberAndText(uint64(rejected), message))
	case message == "":
		return []byte("{}")
	}
	partial := map[string]string{"rejectedLogRecords": strconv.FormatInt(rejected, 10), "errorMessage": message}
	reply, _ := json.Marshal(map[string]any{"partialSuccess": partial}) // strings always encode
	return reply
}

// rpcCodes gives gRPC's code for an HTTP status.
var rpcCodes = map[int]uint64{
	http.StatusUnauthorized:       16, // UNAUTHENTICATED
	http.StatusForbidden:          7,  // PERMISSION_DENIED
	http.StatusNotFound:           5,  // NOT_FOUND
	http.StatusTooManyRequests:    8,  // RESOURCE_EXHAUSTED
	http.StatusServiceUnavailable: 14, // UNAVAILABLE
}

const invalidArgument = 3

// OTLPStatus returns the google.rpc.Status that is the body of a refusal.
func OTLPStatus(asProtobuf bool, httpStatus int, message string) []byte {
	code := cmp.Or(rpcCodes[httpStatus], invalidArgument)
	message = strings.ToValidUTF8(message, "\ufffd") // it may quote the request's path
	if asProtobuf {
		return numberAndText(code, message)
	}
	status, _ := json.Marshal(map[string]any{"code": code, "message": message}) // these always encode
	return status
}

// numberAndText encodes a message whose first two fields are those, as both replies' are.
func numberAndText(number uint64, text string) []byte {
	message := protowire.AppendTag(nil, 1, protowire.VarintType)
	message = protowire.AppendVarint(message, number)
	message = protowire.AppendTag(message, 2, protowire.BytesType)
	return protowire.AppendString(message, text)
}
