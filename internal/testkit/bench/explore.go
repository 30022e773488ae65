//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"kafkatap/internal/testkit/replay"
)

// exploredFilters are on fields of the index, but for the last two.
var exploredFilters = []string{
	`errors`,
	`api == "Produce" && latency_ms > 10`,
	`client_id matches "python|rdkafka" && broker_id in [1, 2] && not (api == "Metadata")`,
	`client startsWith "10.100.0.7:"`,
	`packet == 12345678 || request_packet == 12345678`,
	`partitions.offset > 100`,
	`request.acks == 1`,
}

// explore measures the explorer on a capture of 5 million exchanges.
func (b *bench) explore() error {
	file := filepath.Join(b.dir, "large.pcap")
	if err := b.multiplyTo(file, 5_000_000); err != nil {
		return err
	}
	var read, index cost
	var s *explorer
	for round := range b.rounds {
		if round > 0 {
			s.stop()
		}
		err := read.measure(b.kafkatap, "read", file)
		if err == nil {
			s, err = startExplorer(b.kafkatap, file, &index)
		}
		if err != nil {
			return err
		}
	}
	defer s.stop()
	header("Command", "Time", "CPU", "Peak memory")
	fmt.Printf("| `read` | %v |\n| `explore`, until all is indexed | %v |\n", &read, &index)
	err := errors.Join(s.timeFilters(), s.timeAnswers())
	fmt.Printf("\nThe explorer's peak memory after all that: %d MiB\n", s.memoryMiB("VmHWM"))
	return err
}

func (b *bench) multiplyTo(file string, exchanges int) error {
	source := replay.Path("old-cluster.pcap")
	if _, err := multiply(source, file, func(int) int { return 1 }); err != nil {
		return err
	}
	var one struct{ Summary struct{ Exchanges int } }
	out, err := exec.Command(b.kafkatap, "report", "-o", "json", file).Output()
	if err := errors.Join(err, json.Unmarshal(out, &one)); err != nil {
		return err
	}
	_, err = multiply(source, file, func(int) int { return exchanges/one.Summary.Exchanges + 1 })
	return err
}

// explorer is a running `kafkatap explore`.
type explorer struct {
	process
	url string
}

// startExplorer returns once the file is indexed, and adds what that took to c.
func startExplorer(kafkatap, file string, c *cost) (*explorer, error) {
	begun := time.Now()
	s := &explorer{process: process{Cmd: exec.Command(kafkatap, "explore", file)}}
	s.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := s.StdoutPipe()
	if err == nil {
		err = s.Start()
	}
	if err == nil {
		_, err = fmt.Fscanln(bufio.NewReader(stdout), &s.url)
	}
	status := struct{ Reading bool }{true}
	for err == nil && status.Reading {
		time.Sleep(20 * time.Millisecond)
		err = s.get("status", &status)
	}
	if err != nil {
		return nil, err
	}
	c.walls = append(c.walls, time.Since(begun))
	c.cpus = append(c.cpus, s.cpu())
	c.peakMiB = append(c.peakMiB, s.memoryMiB("VmHWM"))
	return s, nil
}

func (s *explorer) get(route string, answer any) error {
	response, err := http.Get(s.url + route)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", route, body))
	}
	return json.Unmarshal(body, answer)
}

// search asks as the page does, until the search is done. It returns the number of matches.
func (s *explorer) search(expression string) (int, error) {
	var listing struct {
		Done    bool
		Matches int
	}
	for !listing.Done {
		if err := s.get(listRoute(expression, 0)+"&timeline", &listing); err != nil {
			return 0, err
		}
	}
	return listing.Matches, nil
}

func listRoute(expression string, start int) string {
	return "events?count=300&start=" + strconv.Itoa(start) + "&q=" + url.QueryEscape("("+expression+`) && event endsWith "exchange"`)
}

func (s *explorer) timeFilters() error {
	header("Filter", "Matches", "Time", "CPU")
	for _, expression := range append([]string{"true"}, exploredFilters...) {
		begun := time.Now()
		before := s.cpu()
		matches, err := s.search(expression)
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %d | %.2f s | %.2f s |\n", expression, matches, time.Since(begun).Seconds(), (s.cpu() - before).Seconds())
	}
	return nil
}

func (s *explorer) timeAnswers() error {
	const tries = 200
	exchanges, err := s.search("true")
	if err != nil {
		return err
	}
	header("Answer", "Median", "Slowest")
	for _, question := range []struct {
		name  string
		route func(n int) string
	}{
		{"300 rows, anywhere", func(n int) string { return listRoute("true", n) }},
		{"One event, anywhere", func(n int) string { return "events/" + strconv.Itoa(n+1) }},
	} {
		var times []time.Duration
		for range tries {
			begun := time.Now()
			if err := s.get(question.route(rand.IntN(exchanges)), new(json.RawMessage)); err != nil {
				return err
			}
			times = append(times, time.Since(begun))
		}
		fmt.Printf("| %s | %.1f ms | %.1f ms |\n", question.name, median(times).Seconds()*1000, slices.Max(times).Seconds()*1000)
	}
	begun := time.Now()
	err = s.get("report", new(json.RawMessage))
	fmt.Printf("| The overview, once | %.0f ms | |\n", time.Since(begun).Seconds()*1000)
	return err
}
