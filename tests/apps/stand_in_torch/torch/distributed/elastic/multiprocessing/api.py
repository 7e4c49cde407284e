import subprocess


class SubprocessHandler:
    def _popen(self, args: tuple[str, ...], env: dict[str, str]) -> subprocess.Popen:
        return subprocess.Popen(args, env=env)
