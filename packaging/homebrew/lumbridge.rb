# Copy this into a tap, and run: HOMEBREW_LUMBRIDGE_GIT=URL brew install --HEAD lumbridge
class Lumbridge < Formula
  desc "Workbench for running many coding agents and shells in parallel"
  license any_of: ["MIT", "Apache-2.0"]
  head ENV.fetch("HOMEBREW_LUMBRIDGE_GIT", "file://#{Dir.home}/lumbridge"), using: :git, branch: "main"

  depends_on "rust" => :build
  depends_on "git"

  def install
    system "cargo", "build", "--locked", "--profile", "dist", "--package", "lumbridge"
    system "packaging/stage.sh", "desktop", "target/dist", prefix
  end

  def caveats
    <<~TEXT
      After an upgrade, run `lumbridge runtime restart` before `brew cleanup`. Sessions go on.
      If you use it, run `lumbridge runtime autostart on` again too.
    TEXT
  end

  test do
    ENV["LUMBRIDGE_HOME"] = testpath/"home"
    assert_match "hello", shell_output("#{bin}/lumbridge run --wait -- echo hello")
  ensure
    system bin/"lumbridge", "runtime", "stop", "--kill-sessions"
  end
end
