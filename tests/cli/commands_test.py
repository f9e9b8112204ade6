"""What `weft check`, `info`, `bench` and `mix` print, and how they exit."""

import json
from pathlib import Path

import numpy as np
from tool_case import ToolCase
from weft_tool import main, weft

NAN, INF = float("nan"), float("inf")


class Check(ToolCase):
    def case(self, name: str, given: list[float], expected: list[float], op: str = "") -> Path:
        self.pb(np.array(given, "f4"), f"{name}/test_data_set_0/input_0.pb")
        self.pb(np.array(expected, "f4"), f"{name}/test_data_set_0/output_0.pb")
        return self.model([op or "Identity"], {"x": ["n"]}, name=name).parent

    def test_verdicts_and_exit_status(self) -> None:
        right = self.case("right", [1, NAN, INF], [1.0005, NAN, INF])
        lacking = self.case("lacking", [1], [1], "Frobnicate")
        self.assertRegex(
            self.succeeds("check", f"{right}/", lacking),
            r"^PASS right\nSKIP lacking .*Frobnicate.*\n1 passed, 0 failed, 1 skipped\n$",
        )
        pairs: list[tuple[list[float], list[float]]]
        pairs = [([1], [1.002]), ([NAN], [1]), ([1], [NAN]), ([1], [INF]), ([1], [1, 1])]
        done = weft("check", right, *(self.case(f"w{i}", *pair) for i, pair in enumerate(pairs)))
        self.assertEqual(done.returncode, 1)
        self.assertIn("1 passed, 5 failed, 0 skipped", done.stdout)

    def test_a_folder_that_checks_nothing_does_not_pass(self) -> None:
        self.refuses("no such folder", "check", self.folder / "gone")
        self.refuses("no test_data_set_0", "check", self.model(["Identity"], {"x": [1]}).parent)
        folder = self.case("case", [1], [1])
        (folder / "test_data_set_0/output_0.pb").unlink()
        self.refuses("output_0.pb", "check", folder)

    def test_tolerances(self) -> None:
        folder = self.case("case", [10.5], [10])  # 26 dB
        for text, status in [
            (b'\xef\xbb\xbf{\r\n  "atol": 0.6\r\n}\r\n', 0),
            (b'{"atol": 0.4, "rtol": 0}', 1),
            (b'{"rtol": 6e-2, "url": "elsewhere"}', 0),
            (b'{"min_snr_db": 25}', 0),
            (b'{"min_snr_db": 27}', 1),
            (b'{"atol": "0.6"}', 2),
            (b'{"atol": 0,6}', 2),
        ]:
            (folder / "data.json").write_bytes(text)
            self.assertEqual(weft("check", folder).returncode, status, text)


class Others(ToolCase):
    def test_usage(self) -> None:
        self.assertRegex(self.succeeds("--version"), r"^weft \d+\.\d+\.\d+\n$")
        for command in ([], ["info"], ["run"], ["check"], ["bench"], ["mix"]):
            self.assertIn("Example", self.succeeds(*command, "--help"))
        self.refuses("Usage")
        self.refuses("frobnicate", "frobnicate")
        self.refuses("--threads", "check", "--threads", "0", "x")
        self.refuses("--seconds", "bench", "x", "--seconds", "nan")
        self.refuses("--every", "mix", "--high", "x", "--every", "10")

    def test_info(self) -> None:
        model = self.model(["Exp", "Exp"], {"a\x1b[2Jb": ["n", 256]})
        text = self.succeeds("info", model, "--shape", "1024x256")
        for pattern in (r"a\\x1b\[2Jb +float32 +\[n,256\]", "2 +Exp", r"workspace +2\.0 MiB"):
            self.assertRegex(text, pattern)
        done = weft("info", self.model(["Foo", "Exp", "Bar"], {"x": [1]}))
        self.assertEqual(done.returncode, 2)
        self.assertRegex(done.stderr, r"(?s)2 things.*Foo.*Bar")

    def test_an_unsupported_type_does_not_hide_unsupported_operators(self) -> None:
        done = weft("info", self.model(["Foo", "Bar"], {"x": [1]}, "complex64"))
        self.assertRegex(done.stderr, r"(?s)complex64.*Foo.*Bar")

    def test_bench(self) -> None:
        model = self.model(["Exp"], {"x": ["n", 8]})
        quick: list[str | Path] = ["bench", model, "--seconds", "0.02"]
        result = self.json_of(*quick, "--shape", "x=100x8", "--threads", "2")
        self.assertEqual(list(result), ["runs", "p50_us", "p99_us"])
        self.assertTrue(result["runs"] > 0 and 0 < result["p50_us"] <= result["p99_us"])
        data = self.pb(np.zeros((3, 8), "f4"), "set/input_0.pb").parent
        profile = self.json_of(*quick, "--data", data, "--profile")
        self.assertEqual([step["node"] for step in profile["steps"]], ['node "y0" (Exp)'])
        self.assertEqual(list(profile["longest_stretch"]), ["first_run", "warm"])
        for stretch in profile["longest_stretch"].values():
            self.assertEqual(list(stretch), ["us", "node", "kernel"])
            self.assertIn(stretch["node"], ["", 'node "y0" (Exp)'])
        self.refuses("must have shape [?,8]", *quick, "--shape", "x=8x9")
        self.refuses("is no shape", *quick, "--shape", "x=8,8")

    def test_mix(self) -> None:
        name = 'a "quoted\\ name'
        high = self.model(["Exp"], {"x": [8]}, name=name)
        low = self.model(["Exp"], {"x": [100_000]}, name="low")
        trace = self.folder / "trace.json"
        mix: list[str | Path] = ["mix", "--high", high, "--every", "2ms", "--seconds", "0.1"]
        for options in ([], ["--caller-thread"], ["--thread-per-model"], ["--whole-jobs"]):
            result = self.json_of(*mix, "--low", low, "--trace", trace, *options)
            urgent = result["high"]
            self.assertTrue(0 < urgent["runs"] <= 50 <= urgent["runs"] + urgent["missed"], urgent)
            self.assertTrue(0 < urgent["p50_us"] <= urgent["p99_us"])
            self.assertIn("runs_per_s", result["low"])
            events = json.loads(trace.read_text())["traceEvents"]
            self.assertIn(name, {event["name"] for event in events})
        self.assertEqual(self.json_of(*mix)["low"], {"runs_per_s": 0})
        self.pb(np.zeros(3, "f4"), "low/test_data_set_0/input_0.pb")
        self.refuses("must have shape [100000]", *mix, "--low", low)

    def test_report(self) -> None:
        report = self.json_of("report", "--seconds", "0.3", "--threads", "2")
        self.assertEqual((report["kernel_checks"], report["threads"]), ("15 of 15 right", "2"))
        for part in ("gemm", "networks"):
            self.assertTrue(all(figure > 0 for figure in report[part].values()), report)
        self.assertLessEqual(report["mixed"]["p50_us"], report["mixed"]["p99_us"])
        self.assertIsInstance(report["warnings"], list)
        self.assertIn(
            "| Kernel checks | 15 of 15 right |", self.succeeds("report", "--seconds", "0.3")
        )


main()
