package browser

import (
	"encoding/json"
	"fmt"
	"regexp"
	"time"
)

// Go loads an address anew, even if only its fragment differs.
func (p *Page) Go(url string) {
	p.t.Helper()
	p.call("Page.navigate", params{"url": "about:blank"}, nil)
	p.Await("location.href", "^about:blank$")
	p.call("Page.navigate", params{"url": url}, nil)
	p.Await("location.href != 'about:blank' && document.readyState", "complete")
}

// Resize sets the size of the window.
func (p *Page) Resize(width, height int) {
	p.t.Helper()
	p.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Media chooses screen or print, and light or dark.
func (p *Page) Media(media, scheme string) {
	p.t.Helper()
	p.call("Emulation.setEmulatedMedia", params{"media": media, "features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// Eval returns the value of a JavaScript expression as text, or else its error.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	var answer struct {
		Result struct{ Value, Description string }
	}
	if err := p.try("Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true}, &answer); err != nil {
		return err.Error()
	}
	return answer.Result.Value + answer.Result.Description
}

// Await waits until the value of an expression matches a pattern, and returns it.
func (p *Page) Await(expression, pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	deadline := time.Now().Add(timeout)
	for {
		value := p.Eval(expression)
		if wanted.MatchString(value) {
			return value
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\nis %.2000q\nwant %s\nat %s", expression, value, pattern, p.Eval("location.hash"))
		}
		time.Sleep(30 * time.Millisecond)
	}
}

func all(selector string) string {
	quoted, _ := json.Marshal(selector)
	return fmt.Sprintf("[...document.querySelectorAll(%s)]", quoted)
}

// AwaitText waits until the texts of some elements, joined by "|", match a pattern.
func (p *Page) AwaitText(selector, pattern string) string {
	p.t.Helper()
	return p.Await(all(selector)+".map(node => node.textContent).join('|')", pattern)
}

// point brings the first element with a text into sight, and returns a point
// in it that lies a share of its width from the left.
func (p *Page) point(selector, text string, share float64) (x, y float64) {
	p.t.Helper()
	quoted, _ := json.Marshal(text)
	found := p.Await(fmt.Sprintf(`(async () => {
		const node = %s.find(node => node.textContent.includes(%s) && node.getClientRects().length > 0);
		node.scrollIntoView({block: 'center'});
		await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
		const box = node.getClientRects()[0];
		return [box.left + box.width * %g, box.top + Math.min(box.height / 2, 9)].join(' ');
	})()`, all(selector), quoted, share), `^[\d.]+ [\d.]+$`)
	_, _ = fmt.Sscan(found, &x, &y)
	return x, y
}

func (p *Page) mouse(kind, button string, x, y float64) {
	p.t.Helper()
	p.call("Input.dispatchMouseEvent", params{"type": kind, "button": button, "clickCount": 1, "x": x, "y": y}, nil)
}

// Hover moves the mouse to the first element that holds a text.
func (p *Page) Hover(selector, text string) {
	p.t.Helper()
	x, y := p.point(selector, text, 0.5)
	p.mouse("mouseMoved", "none", x, y)
}

// Click clicks the first element that holds a text.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	x, y := p.point(selector, text, 0.2)
	p.mouse("mousePressed", "left", x, y)
	p.mouse("mouseReleased", "left", x, y)
}

// Drag drags across an element, between two shares of its width.
func (p *Page) Drag(selector string, from, to float64) {
	p.t.Helper()
	end, _ := p.point(selector, "", to)
	start, y := p.point(selector, "", from)
	p.mouse("mousePressed", "left", start, y)
	p.mouse("mouseMoved", "left", end, y)
	p.mouse("mouseReleased", "left", end, y)
}

// Type replaces the text of an input.
func (p *Page) Type(selector, text string) {
	p.t.Helper()
	p.Await(all(selector)+".map(input => [input.focus(), input.select()]).length", "^1$")
	p.call("Input.insertText", params{"text": text}, nil)
}

// Press presses a key, which is named as in KeyboardEvent.
func (p *Page) Press(key string) {
	p.t.Helper()
	p.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key}, nil)
	p.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key}, nil)
}
