//go:build race

package kafkatest

// RaceDetector is true when the tests run under the race detector.
const RaceDetector = true
