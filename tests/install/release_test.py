"""The check that keeps a file for a recent distribution out of a release."""

import os
import subprocess
import sys
import unittest

from installed import SOURCE, ScratchTest, run


class SymbolCheckTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.release = self.scratch / "release"
        (self.release / "lib").mkdir(parents=True)
        (self.release / "README").write_text("Not a program.\n")

    def check(self):
        command = [sys.executable, SOURCE / "packaging/release/check_symbols.py", "2.28"]
        return subprocess.run([*command, self.release], capture_output=True, text=True)

    def check_a_library_that_needs(self, version):
        (self.scratch / "versions").write_text(f"{version} {{ global: feature; }};")
        link = [os.environ["CC"], "-shared", "-fPIC", "-nostdlib", "-xc", "-", "-xnone"]
        system = [*link, "-Wl,--version-script=versions", "-o", "system.so"]
        run(*system, input="void feature(void) {}", cwd=self.scratch)
        user = [*link, "system.so", "-o", self.release / "lib/user.so"]
        run(*user, input="void feature(void); void use(void) { feature(); }", cwd=self.scratch)
        return self.check()

    def test_what_an_old_distribution_has_passes(self):
        for version in ("GLIBC_2.3.4", "GLIBC_2.28", "GLIBCXX_3.4.24", "ELFUTILS_0.192"):
            with self.subTest(version):
                ran = self.check_a_library_that_needs(version)
                self.assertEqual(ran.returncode, 0, ran.stderr)

    def test_anything_newer_fails_and_is_named(self):
        newer = ["GLIBC_2.29", "GLIBC_ABI_DT_RELR", "GLIBCXX_3.4.26", "CXXABI_1.3.13", "GCC_12.0.0"]
        for version in newer:
            with self.subTest(version):
                ran = self.check_a_library_that_needs(version)
                self.assertEqual(ran.returncode, 1)
                self.assertIn(f"lib/user.so needs {version}", ran.stderr)

    def test_a_release_without_programs_fails(self):
        self.assertIn("holds no program", self.check().stderr)


if __name__ == "__main__":
    unittest.main()
