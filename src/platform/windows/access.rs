//! Makes files private. Windows has no permission bits: a file inherits a list of who may use it from
//! its folder. A private file has a list of its own instead, with the user, the system and the
//! administrators, who are together what root and the owner are on Unix.

use std::io;
use std::os::windows::io::AsHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
    SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetTokenInformation, OBJECT_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, SE_DACL_PROTECTED, TOKEN_QUERY, TOKEN_USER, TokenUser,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{check, error_of, is_among, own, raw, wide};

/// Whether an open file has a list of its own, and inherits nothing. Such a file is taken to be
/// private. A file whose list cannot be read is not.
pub(super) fn is_private(handle: &impl AsHandle) -> bool {
    // A list is at most 64 KiB long, and a usual one has about a hundred bytes.
    let mut buffer = vec![0_u32; 256];
    let mut needed = 0;
    loop {
        let size = size_of_val(&buffer[..]) as u32;
        let descriptor = buffer.as_mut_ptr().cast();
        // SAFETY: the handle is open, and the buffer is aligned and has `size` bytes.
        let result = unsafe {
            GetKernelObjectSecurity(
                raw(handle),
                DACL_SECURITY_INFORMATION,
                descriptor,
                size,
                &mut needed,
            )
        };
        if result != 0 {
            let mut control = 0;
            let mut revision = 0;
            // SAFETY: the last call has put a whole descriptor into the buffer.
            unsafe { GetSecurityDescriptorControl(descriptor, &mut control, &mut revision) };
            return control & SE_DACL_PROTECTED != 0;
        }
        if needed <= size {
            return false;
        }
        buffer.resize((needed as usize).div_ceil(size_of::<u32>()), 0);
    }
}

/// Keeps other users out of a file, or out of a folder and all that is made in it.
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    // Each entry allows (A) full access (FA), and is inherited by files (OI) and folders (CI).
    let user = current_user()?;
    let list = format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)");
    set_list(path, &list, PROTECTED_DACL_SECURITY_INFORMATION)
}

/// Lets a file or folder inherit its list again.
pub(super) fn make_inherit(path: &Path) -> io::Result<()> {
    set_list(path, "D:", UNPROTECTED_DACL_SECURITY_INFORMATION)
}

/// Gives `path` the list that `text` describes in the security descriptor definition language.
fn set_list(path: &Path, text: &str, inheritance: OBJECT_SECURITY_INFORMATION) -> io::Result<()> {
    let text = wide(text);
    let path = wide(path);
    let mut descriptor = null_mut();
    let mut list = null_mut();
    let mut is_present = 0;
    let mut is_default = 0;
    // SAFETY: both strings end in NUL. `list` points into `descriptor`, which the first call
    // allocates, and which is freed only after its last use.
    let code = unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        ))?;
        GetSecurityDescriptorDacl(descriptor, &mut is_present, &mut list, &mut is_default);
        let parts = DACL_SECURITY_INFORMATION | inheritance;
        let code = SetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            parts,
            null_mut(),
            null_mut(),
            list,
            null(),
        );
        LocalFree(descriptor);
        code
    };
    let error = error_of(code);
    // FAT has no such lists, just as it has no permission bits.
    if code == 0 || is_among(&error, &[ERROR_NOT_SUPPORTED, ERROR_INVALID_FUNCTION]) {
        return Ok(());
    }
    Err(error)
}

/// Returns the security identifier of this process's user, such as `S-1-5-21-…`.
fn current_user() -> io::Result<String> {
    // An identifier has at most 68 bytes, and follows its header.
    let mut buffer = [0_u64; 16];
    let mut token = null_mut();
    let mut written = 0;
    let mut text = null_mut();
    // SAFETY: each call gets pointers to live values of the right type and size. `text` is a string
    // that ends in NUL, which the system allocates and which is freed after it has been copied.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        let token = own(token)?;
        let size = size_of_val(&buffer) as u32;
        check(GetTokenInformation(
            raw(&token),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            size,
            &mut written,
        ))?;
        let user = &*buffer.as_ptr().cast::<TOKEN_USER>();
        check(ConvertSidToStringSidW(user.User.Sid, &mut text))?;
        let length = (0..).take_while(|index| *text.add(*index) != 0).count();
        let identifier = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        Ok(identifier)
    }
}
