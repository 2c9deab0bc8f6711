//! Shell completions and man pages.

use crate::support::Scratch;

#[test]
fn every_shell_gets_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "PowerShell"] {
        let script = Scratch::new().taut(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("verify") && script.contains("no-attack"), "{shell}");
    }
}

#[test]
fn each_command_has_a_man_page() {
    let scratch = Scratch::new();
    scratch.taut("manpages man/man1").exits(0);
    assert!(scratch.read("man/man1/taut.1").contains(r"taut\-verify(1)"));
    assert!(scratch.read("man/man1/taut-verify.1").contains(r"\-\-timeout"));
}
