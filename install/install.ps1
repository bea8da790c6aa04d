<#
.SYNOPSIS
Installs the loophook binary on Windows.

.DESCRIPTION
Installs a release, with its checksum verified, or builds the checkout that holds this script.
A release's copy of this script installs that release. A checkout's copy builds the checkout.

.PARAMETER From
The URL or folder that holds a release's files. Default: $env:LOOPHOOK_RELEASE.

.PARAMETER Source
Build the checkout that holds this script, with cargo.

.PARAMETER To
Where the binary goes. Default: $env:LOOPHOOK_BIN_DIR, else ~\.local\bin.
#>
[CmdletBinding()]
param(
    [string]$From = $env:LOOPHOOK_RELEASE,
    [switch]$Source,
    [string]$To = $env:LOOPHOOK_BIN_DIR
)

# Piped into Invoke-Expression, this runs in the user's own session. So it keeps to a scope of
# its own, and throws where `exit` would close their window.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    # release.sh fills this in, in the copy that it publishes.
    $published_at = ''

    function Copy-ReleaseFile($Release, $Name, $Scratch) {
        $address = $Release.TrimEnd('/', '\') + "/$Name"
        $copy = Join-Path $Scratch $Name
        try {
            if ($Release -match '^https?://') {
                Invoke-WebRequest -UseBasicParsing -Uri $address -OutFile $copy
            } else {
                Copy-Item -LiteralPath $address -Destination $copy
            }
        } catch {
            throw "could not get ${address}: -From takes the URL or folder of a release's files ($($_.Exception.Message))"
        }
        $copy
    }

    function Get-ReleaseBinary($Release, $Scratch) {
        # Windows on Arm runs this build too.
        $name = 'loophook-x86_64-pc-windows-msvc.zip'
        $sums = Copy-ReleaseFile $Release 'SHA256SUMS' $Scratch
        $archive = Copy-ReleaseFile $Release $name $Scratch

        $line = Get-Content -LiteralPath $sums |
            Where-Object { ($_ -split '\s+\*?')[1] -eq $name } |
            Select-Object -First 1
        if (-not $line) {
            throw "the SHA256SUMS of $Release does not list $name, so it was not installed"
        }
        $expected = (-split $line)[0]
        $actual = (Get-FileHash -LiteralPath $archive -Algorithm SHA256).Hash.ToLower()
        if ($actual -ne $expected) {
            throw "$name is damaged or altered, so it was not installed: download it again (expected SHA-256 $expected, found $actual)"
        }

        Expand-Archive -LiteralPath $archive -DestinationPath $Scratch
        Join-Path $Scratch 'loophook.exe'
    }

    function Build-Binary($ScriptFolder, $Scratch) {
        $manifest = if ($ScriptFolder) { Join-Path (Split-Path $ScriptFolder) 'Cargo.toml' }
        if (-not ($manifest -and (Test-Path -LiteralPath $manifest) -and
                (Select-String -LiteralPath $manifest -Pattern '^name = "loophook"' -Quiet))) {
            throw "this script is not in a checkout of loophook: give -From a release's URL or folder"
        }
        if (-not (Get-Command cargo -ErrorAction Ignore)) {
            throw "a build needs cargo: install Rust, or give -From a release's URL or folder"
        }
        cargo install --locked --path (Split-Path $manifest) --root $Scratch | Out-Host
        if ($LASTEXITCODE -ne 0) { throw 'the build failed' }
        (Get-ChildItem -LiteralPath (Join-Path $Scratch 'bin') -Filter 'loophook*').FullName
    }

    # Windows lets a running binary be renamed but not replaced, and an agent's hook may be
    # running it. An old copy that is still in use goes with a later install.
    function Install-Binary($Binary, $Folder) {
        $installed = Join-Path $Folder 'loophook.exe'
        $unique = "$installed.$([guid]::NewGuid())"
        if (Test-Path -LiteralPath $installed -PathType Container) {
            throw "$installed is a folder: choose another with -To"
        }
        try {
            [void][IO.Directory]::CreateDirectory($Folder)
            [IO.File]::Copy($Binary, "$unique.new")
        } catch {
            throw "cannot write to ${Folder}: choose another folder with -To ($($_.Exception.Message))"
        }
        if (Test-Path -LiteralPath $installed) { [IO.File]::Move($installed, "$unique.old") }
        [IO.File]::Move("$unique.new", $installed)
        Get-ChildItem -LiteralPath $Folder -Filter 'loophook.exe.*-*-*-*-*.old' |
            Remove-Item -ErrorAction Ignore
        $installed
    }

    $release = if ($From) { $From } else { $published_at }
    $folder = if ($To) { $To } else { [IO.Path]::Combine($HOME, '.local', 'bin') }
    $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)
    $scratch = Join-Path ([IO.Path]::GetTempPath()) "loophook-$([guid]::NewGuid())"
    [void][IO.Directory]::CreateDirectory($scratch)
    try {
        $binary = if ($release -and -not $Source) {
            Get-ReleaseBinary $release $scratch
        } else {
            Build-Binary $PSScriptRoot $scratch
        }
        $version = try { & $binary --version } catch { $null }
        if (-not $version -or $LASTEXITCODE -ne 0) {
            throw 'the binary does not run on this machine, so it was not installed'
        }
        $installed = Install-Binary $binary $folder
    } finally {
        Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction Ignore
    }

    "Installed $version as $installed"
    $found = (Get-Command loophook.exe -ErrorAction Ignore).Source
    if (-not $found) {
        "Add $folder to your PATH: the hooks call loophook by its name."
    } elseif ($found -ne $installed) {
        "Your PATH finds $found instead: remove it, or put $folder first."
    }
    'Next: loophook demo'
}
