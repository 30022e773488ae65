//go:build integration

package explore_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"kafkatap/internal/testkit/browser"
	"kafkatap/internal/testkit/replay"
)

// shown is how a page spells the hostile name.
var shown = regexp.QuoteMeta(strings.ReplaceAll(hostile, "\u202e", `\u202e`))

const (
	filterInput = ".filter input"
	filterValue = "document.querySelector('.filter input').value"
	fitsWindow  = "document.documentElement.scrollWidth <= innerWidth"
)

func TestFromAFindingToItsBytes(t *testing.T) {
	address := explore(t, replay.Path("leader-move.pcap"))
	p := browser.Open(t)
	p.Go(address)
	p.Click(".evidence a", "1206")
	p.AwaitText(".detail h2", "^Produce v13$")
	p.AwaitText(".explained", "NOT_LEADER_OR_FOLLOWER .*not the leader")
	p.Hover(".response .leaf", "NOT_LEADER_OR_FOLLOWER")
	p.AwaitText(".response .digits .lit", `^00\|06$`)
	p.Click(".request .digits i[data-at='14']", "")
	p.AwaitText(".request .tree .lit", "^client_idorders-api$")
	p.AwaitText(".request .left-out", `\d+ bytes not shown`)

	// The address holds all of that.
	p.Go(address + p.Eval("location.hash"))
	p.AwaitText(".row[aria-selected=true] .result", "NOT_LEADER_OR_FOLLOWER")
	p.Click(".request button.value", "-1")
	p.Await(filterValue, `&& request.acks == -1$`)
	p.AwaitText(".count", "^1 event$")

	p.Click("header nav a", "Overview")
	p.Click("#latency a", "1 FENCED_LEADER_EPOCH")
	p.AwaitText(".row[data-id] .result", "^FENCED_LEADER_EPOCH$")
	p.Click(".control", "Copy command")
	p.AwaitText(".command", `^kafkatap read -v -Y '.*errors == "FENCED_LEADER_EPOCH".*' \S+leader-move.pcap$`)
	p.Await("fetch(document.querySelector('a[download]').href).then(r => r.text())", `^\{[^\n]*"response":[^\n]*\}\n$`)
}

func TestEveryLinkOfTheOverviewLeadsToEvents(t *testing.T) {
	p := browser.Open(t)
	for _, recording := range []string{"broker-crash", "rebalance", "transactions", "advertised-dns"} {
		p.Go(explore(t, replay.Path(recording+".pcap")))
		p.AwaitText("h2", "Brokers")
		// Only a report's counts and diagnoses promise traffic: a topic may just be listed.
		p.Await(`(async () => {
			const links = [...document.querySelectorAll(':is(article, td.number, #groups, #clients, #latency) a[href*="view=exchanges"]:not(#partitions a, #offsets a)')];
			const empty = [];
			for (const link of links) {
				const query = link.hash.slice(1);
				const answer = await fetch('events?' + query);
				if (!answer.ok || (await answer.json()).matches === 0) empty.push(decodeURIComponent(query));
			}
			return links.length > 0 ? 'empty: ' + empty.join('; ') : 'no links';
		})()`, "^empty: $")
	}
}

func TestFilteringAndZooming(t *testing.T) {
	p := browser.Open(t)
	p.Go(explore(t, replay.Path("leader-move.pcap")) + "#view=exchanges")
	p.AwaitText(".count", "^478 exchanges$")
	p.Type(filterInput, "client_i")
	p.AwaitText("#suggestions li", "^client_id$")
	p.Press("Tab")
	p.Await(filterValue, "^client_id $")
	p.Type(filterInput, `client_id == "orders-w`)
	p.Click("#suggestions li", "orders-worker")
	p.Press("Enter")
	p.AwaitText(".count", "^239 exchanges$")
	p.Click(".row .value", "Metadata")
	p.Await(filterValue, `^client_id == "orders-worker" && api == "Metadata"$`)
	p.AwaitText(".row[data-id] .api", `^(Metadatav\d+\|?)+$`)
	p.Type(filterInput, `api == "Prodce"`)
	p.Press("Enter")
	p.AwaitText(".filter .problem", `did you mean "Produce"`)
	p.Type(filterInput, "true")
	p.Press("Enter")
	p.AwaitText(".count", "^478 exchanges$")

	p.Eval("location.hash += '&show=failed'")
	p.AwaitText(".row[data-id] .result", `^[A-Z_]+(\|[A-Z_]+)+$`)
	p.Eval("history.back()")
	p.AwaitText(".count", "^478 exchanges$")

	p.Drag(".chart svg", 0.55, 0.65)
	zoomed := strings.Fields(p.AwaitText(".count", `^\d\d exchanges$`))[0]
	p.Click("header nav a", "Overview")
	p.AwaitText(".figures span", "^"+zoomed+"exchanges")
	p.Click(".zoomed a", "Show all")
	p.AwaitText(".figures span", "478exchanges")
}

func TestTheListReachesTheEndOfMoreRowsThanABrowserCanLayOut(t *testing.T) {
	events := make([]string, 320_000)
	for n := range events {
		events[n] = fmt.Sprintf(`"event":"exchange","api":"Fetch","records":%d`, n+1)
	}
	file := savedEvents(t, events...)
	p := browser.Open(t)
	p.Go(explore(t, file) + "#view=exchanges")
	p.AwaitText(".count", "^320,000 exchanges$")
	p.Eval("document.querySelector('.scroller').scrollTop = 4e6")
	p.AwaitText(".row[data-id] .records", `^160,\d\d\d\|`)
	p.Eval("document.querySelector('.scroller').focus()")
	p.Press("End")
	p.AwaitText(".row[data-id] .records", `\|320,000$`)
	p.Press("ArrowDown")
	p.AwaitText(".detail .msg", `3199\d\d records`)
	p.Await("document.querySelectorAll('.row').length < 50", "true")
}

func TestAConversationShowsWaitsRetriesAndReconnects(t *testing.T) {
	p := browser.Open(t)
	p.Go(explore(t, replay.Path("broker-crash.pcap")))
	p.Click(".impact .leads a", "Exchanges")
	p.AwaitText(".row[aria-selected=true]", "unanswered")
	p.Eval("history.back()")
	p.Click(".impact .leads a", "Conversation")
	p.AwaitText(".workbench .badge", `unanswered: \d.*sent again: \d.*closed: \d.*failed to connect: \d`)
	p.AwaitText(".conversation .label", `Broker 1\|Broker 2\|Broker 3`)
	p.Click(".conversation .waiting", "")
	p.AwaitText(".detail .badge", "unanswered")
}

func TestLiveTrafficWithHostileNames(t *testing.T) {
	c, write := startProxy(t, "--explore", "--records", "--fault", "error=NOT_LEADER_OR_FOLLOWER,api=Produce,count=1")
	staysText := func(p *browser.Page) {
		t.Helper()
		p.Await(`document.querySelectorAll('main :is(img, script)').length + ' ' + document.body.textContent.includes('\u202e')`, "^0 false$")
	}
	p := browser.Open(t)
	p.Go(c.url())
	write(2)
	p.AwaitText("#topics td.name", "^"+shown+"$")
	staysText(p)
	p.Click("#topics td.number a", "2")
	p.AwaitText(".count", "^3 exchanges$")
	write(1)
	p.AwaitText(".count", "^4 exchanges$")
	p.Click("#status button", "Pause")
	p.AwaitText("#status button", "Resume")
	write(2)
	p.AwaitText("#status", `Paused; [4-9] events not kept`)
	p.AwaitText(".count", "^4 exchanges$")

	p.Click(".row[data-id] .time", "")
	p.AwaitText(".request .letters", "p.*a.*y.*l.*o.*a.*d")
	p.AwaitText(".request .tree", shown)
	staysText(p)
	p.Click(".leads a", "journeys")
	p.AwaitText(".journey .badge", `^sent\|refused\|resent\|acknowledged$`)
	p.AwaitText(".journey code", "^key "+shown+"$")
	staysText(p)
	p.Click(".journey a", "refused")
	p.AwaitText(".explained", "NOT_LEADER_OR_FOLLOWER")
	p.Click(".leads a", "conversation")
	p.AwaitText(".workbench .badge", "sent again: 1")
	staysText(p)

	p.Resize(380, 700)
	for _, tab := range []string{"Overview", "Exchanges", "Conversation", "Journeys"} {
		p.Click("header nav a", tab)
		p.AwaitText("header [aria-current=true]", tab)
		p.Await(fitsWindow, "true")
	}
}

// savedPage returns the address of the file that `report -o html` writes.
func savedPage(t *testing.T, input string) string {
	return "file://" + temporaryFile(t, "report.html", run(t, "report", "-o", "html", input))
}

func TestTheSavedPageOpensCitedExchangesAndZooms(t *testing.T) {
	address := savedPage(t, replay.Path("leader-move.pcap"))
	p := browser.Open(t)
	p.Go(address)
	p.Click(".evidence a", "1206")
	p.Go(address + p.Await("location.hash", "cited="))
	p.Hover("dialog .response .leaf", "NOT_LEADER_OR_FOLLOWER")
	p.AwaitText("dialog .response .digits .lit", `^00\|06$`)
	p.Click("dialog .close", "")
	p.Await("location.hash", "^$")

	p.Drag(".chart svg", 0.15, 0.3)
	p.AwaitText("#findings .finding", "None in this period")
	p.Eval("document.querySelector('.chart svg').focus()")
	p.Press("Escape")
	p.AwaitText("#findings .kind", "leader_move")
	p.Press("ArrowRight")
	p.AwaitText("#tip:not([hidden])", `\d+ exchanges?`)
	p.Press("+")
	p.AwaitText(".zoomed", "Zoomed to")
	p.Await("performance.getEntriesByType('resource').length", "^0$")

	p.Resize(380, 700)
	p.Await("document.querySelector('.chart svg').viewBox.baseVal.width < 380 && "+fitsWindow, "true")
}

func TestTheSavedPageShowsSessionsTapsAndWriteToRead(t *testing.T) {
	p := browser.Open(t)
	p.Go(savedPage(t, replay.Path("zookeeper/zk-expiry.pcap.gz")))
	p.AwaitText("#zookeeper-sessions .badge", "expired")
	p.Go(savedPage(t, replay.Path("records/journeys.pcap.gz")))
	p.AwaitText("#write-to-read td.name", `^(audit\|billing|billing\|audit)$`)

	input := replay.Path("broker-crash.pcap")
	fleet := run(t, "read", "-o", "json", "--name", "east", input) + run(t, "read", "-o", "json", "--name", "west", input)
	p.Go(savedPage(t, temporaryFile(t, "fleet.json", fleet)))
	p.AwaitText(".finding .advice", "Taps: east, west")
	p.AwaitText(".impact .why", `^why: broker_down(\|why: broker_down)+$`)
}

func TestTheSavedPageGetsItsTablesRight(t *testing.T) {
	member := func(n int) string {
		return fmt.Sprintf(`{"member_id":"m%d","client_id":"consumer-a-group-with-a-long-name-%d"}`, n, n)
	}
	lines := []string{
		`"event":"broker_state","broker_id":1,"address":"10.0.0.1:9092"`,
		`"event":"rebalance","level":"info","group":"g","members":[` + member(1) + "," + member(2) + "," + member(3) + `]`,
		`"event":"member_left","level":"info","group":"g","member_id":"m3","reason":"it was closed"`,
		`"event":"rebalance","level":"info","group":"g","members":[` + member(1) + "," + member(2) + `]`,
		`"event":"exchange","api":"Produce","client_id":"big","client":"10.0.0.9:1","broker":"10.0.0.1:9092","broker_id":1,"request_bytes":73456`,
		`"event":"exchange","api":"Produce","client_id":"small","client":"10.0.0.9:2","broker":"10.0.0.1:9092","broker_id":1,"request_bytes":12`,
		`"event":"finding","level":"warn","finding_id":"f","kind":"rebalance_storm","status":"ongoing","first":"2026-01-02T03:04:01Z","last":"2026-01-02T03:04:02Z"`,
	}
	for n := range 43 {
		lines = append(lines, fmt.Sprintf(`"event":"leader_change","level":"info","topic":"t","partition":%d,"leader":1,"leader_epoch":1`, n))
	}
	address := savedPage(t, savedEvents(t, lines...))
	p := browser.Open(t)
	p.Go(address)
	p.AwaitText("#brokers th", `\|Leads\|Requests`)
	p.AwaitText(".lane", `^[^|]*-1\|[^|]*-2\|[^|]*-3$`)
	p.AwaitText("#members tbody tr", `name-3m3left03:04:02it was closed$`)
	p.AwaitText(".finding .when", "^since 03:04:01$")
	p.Await("(box => Math.round(box.x + box.width))(document.querySelector('.mark .ongoing').getBBox()) == document.querySelector('.chart svg').viewBox.baseVal.width", "true")

	p.Type("#clients input", "73456")
	p.AwaitText("#clients .count", "^0 of 2$")
	p.Type("#clients input", "71.7")
	p.AwaitText("#clients td.name", "^big$")
	p.Type("#partitions input", "1")
	p.AwaitText("#partitions .count", "^43$")
	p.Eval("(select => [select.value = 'Partition', select.dispatchEvent(new Event('change'))])(document.querySelector('#partitions select'))")
	p.Go(address + p.Await("location.hash", "partitions.in=Partition"))
	p.AwaitText("#partitions .count", "^1 of 43$")

	p.Go(address)
	for _, scheme := range []string{"light", "dark"} {
		p.Media("screen", scheme)
		p.Await(lowestContrast, `^(4\.[5-9]|[5-9]|\d\d)`)
	}
	p.Resize(700, 900)
	p.Media("print", "light")
	p.Eval("dispatchEvent(new Event('beforeprint'))")
	p.Await("document.querySelectorAll('#partitions tbody tr').length + ' ' + ("+fitsWindow+")", "^43 true$")
}

// lowestContrast is WCAG's ratio for a badge of each tone, on a card and on the page.
const lowestContrast = `Math.min(...['error', 'warn', 'info', 'good', 'violet', 'quiet'].flatMap(tone => ['body', '.card'].map(under => {
	const badge = document.querySelector(under).appendChild(Object.assign(document.createElement('span'), {className: 'badge ' + tone}));
	const luminance = (...colours) => {
		const canvas = document.createElement('canvas').getContext('2d');
		for (const colour of colours) Object.assign(canvas, {fillStyle: colour}).fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => v <= 10 ? v / 3294 : ((v / 255 + .055) / 1.055) ** 2.4);
		return .2126 * r + .7152 * g + .0722 * b + .05;
	};
	const {color, backgroundColor} = getComputedStyle(badge);
	const ratio = luminance(color) / luminance(getComputedStyle(badge.parentNode).backgroundColor, backgroundColor);
	badge.remove();
	return Math.max(ratio, 1 / ratio);
})))`
